"""Action plugins. Their modules, commands and file transfers all go back through muster."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from enum import Enum
from typing import Any

from ansible._internal._event_formatting import format_event
from ansible._internal._templating._transform import _type_transform_mapping
from ansible.errors import AnsibleActionFail, AnsibleActionSkip, AnsibleError
from ansible.executor import module_common
from ansible.module_utils._internal._messages import ErrorSummary
from ansible.module_utils._internal._traceback import TracebackEvent, is_traceback_enabled
from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader as plugin_loaders
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase
from ansible.utils.display import Display

from .link import Link, View, refuse
from .process import is_plugin
from .proxies import ProxyRole, ProxyTask, Unchanged, give_keywords
from .session import Session, told

# The keywords that a plugin may change before it reaches the host, and those that Ansible reads after it has run.
FREE = ("action", "args", "name", "check_mode", "diff", "no_log", "async_val", "collections")
VERDICT = ("changed_when", "failed_when", "until", "ignore_errors", "notify", "register", "delegate_facts")
# Files travel in pieces of this many MiB.
PIECE = 16


class Connection(ConnectionBase):
    """The task's host. Commands run as the become user already, so there is no escalation to do here."""

    transport = "muster"
    has_pipelining = has_helper = True

    def __init__(self, link: Link, context: PlayContext, kind: str, settings: dict[str, object]) -> None:
        super().__init__(context)
        self.link, self._settings = link, settings
        self.transport = self._load_name = self.ansible_name = kind
        self._remote_is_local = kind == "local"
        self.becomes = bool(context.become)
        self.settle: Callable[[], None] = lambda: None

    def ask(self, question: str, **details: object) -> Any:
        self.settle()
        return self.link.ask(question, **details)

    def set_option(self, option: str, value: object) -> None:
        if self._settings.get(option) != value:
            refuse(f"changed the connection's option {option}")

    def get_option(self, option: str, hostvars: object = None) -> object:
        if option not in self._settings and is_plugin(sys._getframe(1).f_globals):
            refuse(f"asked for the connection's option {option}")
        return self._settings[option]

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        if self.becomes and is_plugin(sys._getframe(1).f_globals):
            refuse("ran a command as the login user under become")
        code, stdout, stderr = self.ask("raw", command=cmd, stdin=in_data or b"")
        return code, stdout, stderr

    def _must(self, command: str, in_data: bytes | None = None) -> bytes:
        code, stdout, stderr = self.exec_command(command, in_data)
        if code:
            raise AnsibleError(f"Failed to transfer a file: {stderr.decode(errors='replace')}")
        return stdout

    def put_file(self, in_path: str, out_path: str) -> None:
        with open(in_path, "rb") as source:
            self._must("cat >" + shlex.quote(str(out_path)), source.read(PIECE << 20))
            while piece := source.read(PIECE << 20):
                self._must("cat >>" + shlex.quote(str(out_path)), piece)

    def fetch_file(self, in_path: str, out_path: str) -> None:
        quoted = shlex.quote(str(in_path))
        size = int(self._must("wc -c <" + quoted))
        with open(out_path, "wb") as copy:
            if size <= PIECE << 20:  # dd would take a short read, as of a file in /proc, for a whole block
                copy.write(self._must("cat <" + quoted))
            else:
                for skip in range(0, (size >> 20) + 1, PIECE):
                    copy.write(self._must(f"dd bs={1 << 20} skip={skip} count={PIECE} <{quoted}"))
            if copy.tell() != size:
                raise AnsibleError(f"{in_path} changed while it was read.")

    def reset(self) -> None:
        self.link.ask("reset")

    def close(self) -> None:
        pass


def execute_module(
    self: ActionBase, module_name: str | None = None, module_args: dict[str, Any] | None = None, *args: object, **kwargs: object
) -> dict[str, Any]:
    result: dict[str, Any]
    if not isinstance(self._connection, Connection) or not self._connection.has_helper:
        result = ansible_execute_module(self, module_name, module_args, *args, **kwargs)
        return result
    result = self._connection.ask(
        "module",
        name=module_name or self._task.action,
        args=self._task.args if module_args is None else module_args,
        check=bool(self._task.check_mode),
        lenient=bool(kwargs.get("ignore_unknown_opts")),
    )
    for stream in ("stdout", "stderr"):
        if isinstance(result.get(stream), str):
            result.setdefault(stream + "_lines", result[stream].splitlines())
    for warning in result.pop("warnings", None) or []:
        Display().warning(str(warning))
    return result


def execute_command(self: ActionBase, cmd: str, sudoable: bool = True, *args: object, **kwargs: object) -> object:
    if not sudoable and vars(self._connection).get("becomes") and is_plugin(sys._getframe(1).f_globals):
        refuse("ran a command as the login user under become")
    return ansible_execute_command(self, cmd, sudoable, *args, **kwargs)


def register_host_variables(self: ActionBase, variables: dict[str, object], layer: Enum | None = None) -> None:
    Link.current.ask("register", layer=layer.name if layer else "REGISTER_VARS", variables=variables)


def add_host(self: ActionBase, host_name: str, *, host_vars: object = None, parent_group_names: object = None) -> object:
    return Link.current.ask("add_host", name=host_name, variables=host_vars, groups=parent_group_names)


def add_group(self: ActionBase, group_name: str, *, parent_group_names: object = None) -> object:
    return Link.current.ask("add_group", name=group_name, groups=parent_group_names)


def module_defaults(action: str, *args: object) -> object:
    return Link.current.ask("defaults", name=action)


module_common._get_action_arg_defaults = module_defaults
ansible_execute_module, ansible_execute_command = ActionBase._execute_module, ActionBase._low_level_execute_command
ActionBase._execute_module, ActionBase._low_level_execute_command = execute_module, execute_command
ActionBase.register_host_variables, ActionBase.add_host, ActionBase.add_group = register_host_variables, add_host, add_group


def lend_task(keywords: dict[str, Any], variables: dict[str, Any]) -> ProxyTask:
    task = ProxyTask()
    give_keywords(task, keywords.pop("others"))
    for name, setting in keywords.items():
        setattr(task, name, setting)
    task._resolved_action = task.action
    if role_path := variables.get("role_path"):
        task._role = ProxyRole(variables["ansible_role_name"], role_path)
    task._finalized = task._squashed = True
    return task


def run(session: Session, plugin: str, keywords: dict[str, Any], view: View, connection: dict[str, Any], exports: dict[str, Any]) -> object:
    session.link.plugin = f"action {plugin}"
    variables = view.copy()
    variables["vars"] = dict(variables)
    task, templar = lend_task(keywords, variables), session.templar(variables)
    context = PlayContext()
    context.check_mode, context.diff, context.no_log = task.check_mode, task.diff, task.no_log
    context.connection = task.connection = connection["connection"].rpartition(".")[2]
    context.remote_addr, context.remote_user, context.port = connection["host"], connection["user"], connection["port"]
    context.become, context.become_user, context.become_method = connection.pop("become")
    connection.update(remote_addr=context.remote_addr, remote_user=context.remote_user)
    host = Connection(session.link, context, context.connection, connection)
    host._shell.set_options(var_options={"ansible_remote_tmp": templar.template(variables.get("ansible_remote_tmp", "/tmp"))})
    action = plugin_loaders.action_loader.get(
        plugin, task=task, connection=host, play_context=context, loader=session.loader, templar=templar, shared_loader_obj=plugin_loaders
    )
    return perform(session, action, variables, exports, guarded=True)


def perform(session: Session, action: ActionBase, variables: dict[str, Any], exports: dict[str, Any], guarded: bool) -> object:
    """Run an action plugin. A guarded one has a connection of muster's, which would not follow a change of the keywords."""
    task, host = action._task, action._connection
    free = FREE if getattr(host, "has_helper", False) else (*FREE, "environment")  # which Ansible's own code then applies
    guards = (
        [Unchanged("task", task, free), Unchanged("play_context", action._play_context, ("check_mode", "diff", "no_log"))]
        if guarded
        else []
    )
    verdict = Unchanged("task", task, tuple(name for name in task.fattributes if name not in VERDICT))

    def settle() -> None:
        for guard in guards:
            guard.check()
        session.settle()

    host.settle = settle
    try:
        with session.task(exports):
            result = action.run(task_vars=variables)
    except (AnsibleActionFail, AnsibleActionSkip) as end:
        result = {**end.result, "skipped" if isinstance(end, AnsibleActionSkip) else "failed": True, "msg": end.message}
    finally:
        host.settle = lambda: None
        action.cleanup()
    verdict.check()
    if not isinstance(result, dict):
        raise AnsibleError(f"The action plugin {task.action} returned a {type(result).__name__}, not a dict.")
    if task.no_log:
        result["_ansible_no_log"] = True
    if isinstance(result.get("exception"), ErrorSummary) and result.get("failed"):
        result.setdefault("msg", "Task failed: Module failed: " + told(result["exception"]))
        if is_traceback_enabled(TracebackEvent.ERROR) and not task.no_log:
            session.link.ask("say", text=format_event(result["exception"].event, include_traceback=True))
    if not isinstance(result.get("exception", ""), (str, ErrorSummary)):
        del result["exception"]
    if not result.get("unreachable"):
        result.pop("unreachable", None)
    return plain(result)


def plain(thing: Any) -> object:
    """Put what a template would see in the place of the objects in which Ansible keeps a result's errors and warnings."""
    if isinstance(thing, dict):
        return {key: plain(item) for key, item in thing.items()}
    if isinstance(thing, list):
        return [plain(item) for item in thing]
    transform = _type_transform_mapping.get(type(thing))
    return plain(transform(thing)) if transform else thing
