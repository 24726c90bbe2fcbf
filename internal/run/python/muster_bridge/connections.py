"""Connection, become and shell plugins, set up for a task by Ansible's own executor."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
from typing import Any

from ansible import constants
from ansible.executor.task_executor import TaskExecutor
from ansible.module_utils.connection import Connection as PersistentConnection
from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader as plugin_loaders
from ansible.plugins.become import BecomeBase

from .proxies import ProxyTask
from .session import Session


def describe(session: Session, kind: str, name: str) -> dict[str, object] | None:
    """Return a plugin's full name and the variables that steer it, or None if there is no such plugin."""
    session.link.plugin = f"{kind} {name}"
    plugin, found = getattr(plugin_loaders, kind + "_loader").get_with_context(name, class_only=True)
    if not plugin:
        return None
    variables = set(constants.config.get_plugin_vars(kind, plugin._load_name))
    for attribute, names in constants.MAGIC_VARIABLE_MAPPING.items():
        if kind == "connection" or kind == "become" and attribute.startswith("become"):
            variables.update(names)
    extras = getattr(plugin, "allow_extras", False) and (plugin._extras_prefix or plugin._load_name.rpartition(".")[2])
    return {
        "name": found.resolved_fqcn,
        "variables": sorted(variables),
        "prefixes": [f"ansible_{extras}_"] if extras else [],
        "passes_input": kind == "become" and plugin.pipelining and not plugin.require_tty,
    }


class Executor(TaskExecutor):
    """The part of Ansible's executor that leads from a task to its connection and to its action plugin."""

    _task: Any = None

    def __init__(self, session: Session, task: ProxyTask, login: dict[str, Any], variables: dict[str, Any], address: str = "") -> None:
        self._task, self._loader, self._shared_loader_obj = task, session.loader, plugin_loaders
        self._connection: Any = None
        self.variables, self.engine = variables, session.templar(variables)._engine
        for name, setting in login["keywords"].items():
            setattr(task, name, setting)
        here = task.copy()
        here.delegate_to = None  # the variables are the delegate's already
        context = PlayContext(passwords=login["passwords"], connection_lockfd=lock_descriptor())
        self._play_context = context.set_task_and_variable_override(task=here, variables=variables, templar=self.engine)
        self._play_context.post_validate(templar=self.engine)
        self._play_context.remote_addr = self._play_context.remote_addr or address

    @property
    def destination(self) -> tuple[object, ...]:
        context = self._play_context
        return self._task.connection, context.remote_addr, context.port, context.remote_user

    def connect(self, kept: Any = None) -> Any:
        """Return the connection plugin, with its shell and become plugins. It logs in when it is first used."""
        if kept:
            self._connection, kept._play_context = kept, self._play_context
            self._set_become_plugin(self.variables, self.engine, kept)
        else:
            self._connection = self._get_connection(self.variables, self.engine, self._task.connection)
        self._set_connection_options(self.variables, self.engine)
        return self._connection


@functools.lru_cache(maxsize=None)
def lock_descriptor() -> int:
    """Return the file on which the connection plugins of all workers take turns, as they do to ask about a host key."""
    return os.open(os.path.join(constants.DEFAULT_LOCAL_TMP, "connections.lock"), os.O_CREAT | os.O_RDWR, 0o600)


def escalation(session: Session, login: dict[str, Any], variables: dict[str, Any], shell: str) -> dict[str, str] | None:
    """Return the line with which a become plugin starts a shell, or None if nothing would tell when that has started."""
    session.link.plugin = f"become {login['keywords']['become_method']}"
    login["keywords"]["connection"] = "ansible.builtin.local"
    connection = Executor(session, ProxyTask(), login, variables).connect()
    plugin, connection._shell.executable = connection.become, shell
    line = plugin.build_become_command("exec " + shlex.quote(shell), connection._shell)
    if not plugin.success or plugin.success not in line:
        return None
    names_prompt = isinstance(plugin.prompt, str) and type(plugin).check_password_prompt is BecomeBase.check_password_prompt
    context = connection._play_context
    return {
        "line": str(line),
        "success": plugin.success,
        "prompt": plugin.prompt.strip() if names_prompt else "",
        "user": str(plugin.get_option("become_user", playcontext=context) or "root"),
        "password": str(plugin.get_option("become_pass", playcontext=context) or ""),
    }


def close_sockets(session: Session, paths: list[str]) -> None:
    """End persistent connections, and the processes that hold them."""
    for path in filter(os.path.exists, paths):
        with contextlib.suppress(Exception):
            PersistentConnection(path).reset()
