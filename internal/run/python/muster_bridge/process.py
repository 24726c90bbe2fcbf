"""What a plugin can change of its process. In Ansible the run shares that process, and here it does not."""

from __future__ import annotations

import copy
import os
import sys
import types
from collections.abc import Mapping
from typing import Any

import ansible
from ansible import constants, context

from .link import refuse

ANSIBLE = os.path.dirname(ansible.__file__) + os.sep
# The parts of Ansible whose work muster does itself, so that a patch to one would do nothing.
REPLACED = tuple(
    "ansible." + part
    for part in (
        *("cli", "executor", "inventory", "parsing", "playbook", "template", "_internal._templating", "utils.vars", "vars"),
        *("plugins." + kind for kind in ("action", "become", "connection", "filter", "lookup", "shell", "strategy", "test", "vars")),
    )
)


def is_plugin(module: Mapping[str, Any]) -> bool:
    """Tell by its globals whether a module is a plugin that did not come with ansible-core."""
    name, path = module.get("__name__", ""), module.get("__file__")
    return bool(name.startswith(("ansible.plugins.", "ansible_collections.")) and path and not path.startswith(ANSIBLE))


def settings() -> dict[str, object]:
    """Return Ansible's settings, but for those of the display, which count in this process."""
    return {
        name: setting
        for name, setting in vars(constants).items()
        if name.isupper() and not name.startswith(("COLOR_", "DISPLAY_")) and isinstance(setting, (str, int, float, list, types.NoneType))
    }


def umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def export(changes: Mapping[str, str | None]) -> None:
    for name, text in changes.items():
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text


class Process:
    def __init__(self) -> None:
        self._settings, self._arguments = copy.deepcopy(settings()), context.CLIARGS
        self._folder, self._umask, self._modules = os.stat("."), umask(), len(sys.modules)
        self._environment = dict(os.environ)

    def exported(self) -> dict[str, str | None]:
        """Return how the environment has changed since the last call."""
        before, now = self._environment, dict(os.environ)
        self._environment = now
        return {name: now.get(name) for name in before | now if before.get(name) != now.get(name)} if now != before else {}

    def check(self, thorough: bool = False) -> None:
        """Stop the run for a change that muster cannot take over."""
        if (now := settings()) != self._settings:
            for name, before in self._settings.items():
                if now.get(name) != before:
                    refuse(f"changed the setting {name}")
        if context.CLIARGS is not self._arguments and dict(context.CLIARGS) != dict(self._arguments):
            refuse("changed the options of the command line")
        if not os.path.samestat(os.stat("."), self._folder):
            refuse("changed the working folder")
        if umask() != self._umask:
            refuse("changed the umask")
        if thorough or len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            check_patches()


def check_patches() -> None:
    for name, module in list(sys.modules.items()):
        if not name.startswith(REPLACED) or not str(getattr(module, "__file__", "")).startswith(ANSIBLE):
            continue
        for key, member in list(vars(module).items()):
            if from_plugin(member):
                refuse(f"replaced {name}.{key}")
            if isinstance(member, type) and member.__module__ == name:
                for attribute, inner in vars(member).items():
                    if from_plugin(inner):
                        refuse(f"replaced {name}.{key}.{attribute}")


def from_plugin(member: object) -> bool:
    if isinstance(member, (staticmethod, classmethod)):
        member = member.__func__
    elif isinstance(member, property):
        member = member.fget
    if isinstance(member, types.FunctionType):
        return is_plugin(member.__globals__)
    return isinstance(member, type) and member.__module__ in sys.modules and is_plugin(vars(sys.modules[member.__module__]))
