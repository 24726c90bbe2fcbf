"""The slow way: Ansible's own action plugin and module, over a connection plugin or over muster's bare login."""

from __future__ import annotations

import contextlib
import os
import shlex
import sys
from typing import Any

from ansible.plugins.action import ActionBase

from . import actions, askpass, kubectl, programs
from .connections import Executor, close_sockets
from .link import Link, View
from .process import is_plugin
from .session import Session

DISCOVERED = "discovered_interpreter_python"


class Login(actions.Connection):
    """A host whose shell muster hands each command, as the become user. It has no helper to run modules."""

    has_helper = False
    allow_executable = False  # a shell reads the command already, and so it is among no program's arguments
    cwd: bytes | str = ""

    def set_option(self, option: str, value: object) -> None:
        if option != "connection_timeout":  # reboot's limit for one try, for which the login's own stands
            super().set_option(option, value)

    def ask(self, question: str, **details: Any) -> Any:
        if question == "raw" and self.cwd:
            details["command"] = f"cd {shlex.quote(os.fsdecode(self.cwd))} 2>/dev/null\n{details['command']}"
        return super().ask(question, **details)


def bare_login(session: Session, executor: Executor, shell: str) -> Login:
    context, kind = executor._play_context, executor._task.connection
    context.shell, context.executable = "sh", shell  # whichever the login's own is
    user = context.become_user if context.become else None if kind == "local" else context.remote_user
    settings = {"host": context.remote_addr, "remote_addr": context.remote_addr, "port": context.port, "pipelining": True}
    executor._connection = login = Login(session.link, context, kind, {**settings, "user": user, "remote_user": user})
    login._remote_is_local = False  # the controller's temporary folder is closed to another user
    executor._set_plugin_options("shell", executor.variables, executor.engine, {})
    if context.become:  # who may have no home, and must leave nothing in the login's
        login._shell.set_option("remote_tmp", login._shell.get_option("system_tmpdirs")[0])
    return login


class Kept:
    """The plugin's connection that the items of a loop share."""

    connection: Any = None
    destination: object = None


def hang_up(session: Session) -> None:
    connection, Kept.connection = Kept.connection, None
    if connection:
        with contextlib.suppress(Exception):
            connection.close()


def plugin_connection(session: Session, executor: Executor) -> Any:
    if Kept.destination != executor.destination or not getattr(Kept.connection, "connected", False):
        hang_up(session)
    Kept.destination = executor.destination
    Kept.connection = executor.connect(Kept.connection)
    if Kept.connection.has_option("password_mechanism") and Kept.connection.get_option("password"):
        askpass.prepare()
    return Kept.connection


def prepare(session: Session, keywords: dict[str, Any], view: View, host: dict[str, Any]) -> tuple[Executor, dict[str, Any]]:
    """Return the task's executor, which has the variables of its machine, and the task's own variables."""
    variables = view.copy()
    machine = host["view"].copy() if "view" in host else variables
    facts = machine["ansible_facts"] = {name: fact for name, fact in machine.get("ansible_facts", {}).items() if name != DISCOVERED}
    if host["interpreter"]:
        facts[DISCOVERED] = host["interpreter"]
    settings = {name: item for name, item in machine.items() if name not in host["implied"]}
    if machine is not variables:
        settings.setdefault("ansible_host", host["name"])
        templar = session.templar(machine)
        machine.update({name: templar.template(item) for name, item in machine.items() if name.endswith("_interpreter")})
        variables["ansible_delegated_vars"] = {host["name"]: machine}
    variables["vars"] = dict(variables)
    return Executor(session, actions.lend_task(keywords, variables), host["login"], settings, host["name"]), variables


def run(session: Session, keywords: dict[str, Any], view: View, host: dict[str, Any], exports: dict[str, Any]) -> object:
    session.link.plugin = f"action {keywords['action']}"
    executor, variables = prepare(session, keywords, view, host)
    machine = variables["ansible_delegated_vars"][host["name"]] if "view" in host else variables
    with session.task(exports):
        connection = plugin_connection(session, executor) if host["by_plugin"] else bare_login(session, executor, host["shell"])
        connection.hides_environment = host["by_plugin"] and host["hide_environment"]
        if getattr(connection, "_remote_is_local", False) and "ansible_network_os" in machine:
            machine.setdefault("ansible_python_interpreter", sys.executable)  # a device's modules run here
        action = executor._get_action_handler(session.templar(variables)._engine)
    connection.logs_modules = True
    if connection.socket_path:
        session.link.ask("socket", path=connection.socket_path)
    try:
        guarded = not host["by_plugin"] and is_plugin(vars(sys.modules[type(action).__module__]))
        with programs.starting(kubectl.without_login):
            return actions.perform(session, action, variables, exports, guarded)
    finally:
        if (found := machine["ansible_facts"].get(DISCOVERED)) and not host["interpreter"]:
            session.link.ask("interpreter", path=found)


def reset(session: Session, keywords: dict[str, Any], view: View, host: dict[str, Any], exports: dict[str, Any]) -> None:
    with session.task(exports):
        connection = plugin_connection(session, prepare(session, keywords, view, host)[0])
        if connection.socket_path:
            close_sockets(session, [connection.socket_path])
        else:
            connection.reset()


def compute_environment(self: ActionBase, raw_environment_out: dict[str, Any] | None = None) -> str:
    """Move an environment that may hold a secret from the command line, which all users see, into a file."""
    prefix: str = ansible_compute_environment(self, raw_environment_out)
    shell = self._connection._shell
    if not prefix or not vars(self._connection).get("hides_environment") or shell.SHELL_FAMILY != "sh":
        return prefix
    folder = shell.tmpdir or self._make_tmp_path()
    path = shell.join_path(folder, "environment")
    if vars(self).get("_environment_sent") != (path, prefix):
        self._transfer_data(path, f"set -a; {prefix}; set +a\n")
        self._fixup_perms2([folder, path], execute=False)
        self._environment_sent = path, prefix
    return f". {shlex.quote(path)} &&"


def update_module_args(self: ActionBase, module_name: str, module_args: dict[str, Any], *more: Any, **options: Any) -> None:
    """Write a module's line to the host's log where it has a secret: it would log its arguments, and knows nothing of vaults."""
    command = Link.current.ask("log", name=module_name, args=module_args) if vars(self._connection).get("logs_modules") else None
    ansible_update_module_args(self, module_name, module_args, *more, **options)
    if command and not self._task.no_log and not getattr(self._connection._shell, "_IS_WINDOWS", False):
        self._low_level_execute_command(command, sudoable=False)  # a task does not fail for want of a log
    if command is not None:
        module_args["_ansible_no_log"] = True


ansible_compute_environment, ansible_update_module_args = ActionBase._compute_environment_string, ActionBase._update_module_args
ActionBase._compute_environment_string, ActionBase._update_module_args = compute_environment, update_module_args
