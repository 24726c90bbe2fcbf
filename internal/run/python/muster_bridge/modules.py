"""Finding modules and actions by Ansible's routing, and packing a module with its module_utils."""

from __future__ import annotations

import ast
import base64
import functools
import gc
import re
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor import module_common
from ansible.module_utils.common.parameters import PASS_VARS
from ansible.parsing.mod_args import RAW_PARAM_MODULES
from ansible.playbook.base import _validate_action_group_metadata
from ansible.plugins.loader import action_loader, module_loader
from ansible.utils.collection_loader._collection_finder import _get_collection_metadata

from .session import Session


def _remember_instances(kind: Any) -> None:
    """Have a class whose constructor does all its work do that once for the same arguments."""
    construct = kind.__init__

    @functools.lru_cache(maxsize=512)
    def state(*args: object, **kwargs: object) -> dict[str, object]:
        made = object.__new__(kind)
        construct(made, *args, **kwargs)
        return dict(vars(made))

    def recall(self: object, *args: object, **kwargs: object) -> None:
        self.__dict__.update(state(*args, **kwargs))

    kind.__init__ = recall


# Packing parses each of a module's module_utils and searches it for imports, and most modules have the same sixty.
vars(module_common)["compile"] = functools.lru_cache(maxsize=512)(compile)
_remember_instances(module_common.ModuleDepFinder)


def _find(name: str, **options: Any) -> tuple[Any, Any]:
    """Return what the loaders know of a name's module and of its action plugin."""
    module = module_loader.find_plugin_with_context(name, **options)
    return module, action_loader.find_plugin_with_context(module.action_plugin or name, **options)


def _shared_action(module: Any, action: Any) -> str | None:
    """Return the collection's action that a name is redirected to. All such names have the same module_defaults."""
    if action.resolved and not module.action_plugin and action.plugin_resolved_collection not in ("", None, "ansible.builtin"):
        return str(action.resolved_fqcn)
    return None


def resolve(session: Session, name: str, collections: list[str]) -> dict[str, Any] | None:
    """Return the module and the action plugin that a name routes to; either may be missing."""
    session.link.plugin = f"action {name}"
    module, action = _find(name, collection_list=[*collections, "ansible.legacy"] if collections else None)
    found = module if module.resolved else action
    if not found.resolved:
        return None
    plugin = action.resolved and action_loader.get(action.resolved_fqcn, class_only=True)
    return {
        "name": found.resolved_fqcn,
        "module": module.plugin_resolved_path,
        "action": action.resolved_fqcn if action.resolved else None,
        "defaults_of": _shared_action(module, action),
        "free_form": bool(getattr(plugin, "supports_raw_params", False)) or found.resolved_fqcn in RAW_PARAM_MODULES,
        "once": bool(getattr(plugin, "BYPASS_HOST_LOOP", False)),
    }


def _member(name: str) -> str:
    """Return the name under which an entry of a group has its module_defaults."""
    module, action = _find(name, ignore_deprecated=True)
    found = _shared_action(module, action) or (module.resolved_fqcn if module.resolved else name)
    return found if "." in found else f"ansible.legacy.{found}"


def group(session: Session, name: str) -> list[str]:
    """Return the qualified names in a group of module_defaults."""
    if "." not in name:
        name = "ansible.builtin." + name
    members, groups = [], [name]
    for qualified in groups:
        collection, _, short = qualified.rpartition(".")
        try:
            entries = _get_collection_metadata(collection).get("action_groups", {}).get(short, [])
        except ValueError:  # the collection is not installed
            continue

        def qualify(entry: str, collection: str = collection) -> str:
            return entry if entry.count(".") >= 2 else f"{collection}.{entry}"

        has_metadata = False
        for entry in entries:
            if isinstance(entry, str):
                members.append(_member(qualify(entry)))
                continue
            _validate_action_group_metadata(entry, has_metadata, qualified)  # which only warns
            metadata = entry.get("metadata")
            if has_metadata or not isinstance(metadata, dict):
                continue
            has_metadata, more = True, metadata.get("extend_group") or []
            groups += [g for g in map(qualify, [more] if isinstance(more, str) else more) if g not in groups]
    return members


def build(session: Session, name: str, path: str) -> dict[str, object]:
    """Return a Python module's archive. The script that Ansible wraps around it is not used."""
    variables = {"ansible_python_interpreter": "/usr/bin/python3"}
    gc.disable()  # searching the syntax trees for cycles would take a third of the time
    try:
        built = module_common.modify_module(
            module_name=name,
            module_path=path,
            module_args={},
            templar=session.templar(variables),
            task_vars=variables,
            module_compression="ZIP_DEFLATED",
        )
    finally:
        gc.freeze()
        gc.enable()

    def field(key: str) -> Any:
        match = re.search(rf"^{key}=(.*),$", built.b_module_data.decode(), re.MULTILINE)
        if not match:
            raise AnsibleError(f"This version of ansible-core packs {name} in a way that muster does not know.")
        return ast.literal_eval(match[1])

    return {
        "archive": base64.b64decode(field("zip_data")),
        "import": field("module_fqn"),
        "profile": field("profile"),
        "on_request": "inject_invocation" in PASS_VARS,
    }
