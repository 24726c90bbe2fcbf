"""Action plugins. Their modules, commands and file transfers all go back through muster."""

from __future__ import annotations

import shlex
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleActionSkip, AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader as plugin_loaders
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase
from ansible.utils.display import Display

from .link import Link, View
from .session import Session


class LentTask(Task):
    """A task whose keywords muster has already evaluated."""

    search_path: list[str] = []
    path = title = ""

    def get_name(self, include_role_fqcn: bool = True) -> str:
        return self.title or self.name

    def get_search_path(self) -> list[str]:
        return list(self.search_path)

    def get_path(self) -> str:
        return self.path

    def copy(self, *args: object, **kwargs: object) -> LentTask:
        other = LentTask()
        other.__dict__.update(self.__dict__, _args=dict(self.args))
        return other


class Connection(ConnectionBase):
    """The task's host. Commands run as the become user already, so there is no escalation to do here."""

    transport = "muster"
    has_pipelining = True

    def __init__(self, link: Link, context: PlayContext, kind: str, settings: dict[str, object]) -> None:
        super().__init__(context)
        self.link, self._settings = link, settings
        self.transport = self._load_name = self.ansible_name = kind
        self._remote_is_local = kind == "local"

    def get_option(self, option: str, hostvars: object = None) -> object:
        return self._settings[option]

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        code, stdout, stderr = self.link.ask("raw", command=cmd, stdin=in_data or b"")
        return code, stdout, stderr

    def _must(self, command: str, in_data: bytes | None = None) -> bytes:
        code, stdout, stderr = self.exec_command(command, in_data)
        if code:
            raise AnsibleError(f"Failed to transfer a file: {stderr.decode(errors='replace')}")
        return stdout

    def put_file(self, in_path: str, out_path: str) -> None:
        self._must("cat >" + shlex.quote(str(out_path)), Path(in_path).read_bytes())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        quoted = shlex.quote(str(in_path))
        content = self._must("cat <" + quoted)
        if len(content) != int(self._must("wc -c <" + quoted)):
            raise AnsibleError(f"{in_path} changed while it was read, or is too large for an action plugin to fetch.")
        Path(out_path).write_bytes(content)

    def reset(self) -> None:
        self.link.ask("reset")

    def close(self) -> None:
        pass


def execute_module(
    self: ActionBase, module_name: str | None = None, module_args: dict[str, Any] | None = None, *args: object, **kwargs: object
) -> dict[str, Any]:
    result: dict[str, Any] = self._connection.link.ask(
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


ActionBase._execute_module = execute_module


def lend_task(keywords: dict[str, Any], variables: dict[str, Any]) -> LentTask:
    task = LentTask()
    for name, setting in keywords.items():
        setattr(task, name, setting)
    task._resolved_action = task.action
    if role_path := variables.get("role_path"):
        role = variables.get("role_name")
        task._role = SimpleNamespace(_role_path=role_path, _role_name=role, name=role, get_name=lambda **_: role)
    task._finalized = task._squashed = True
    return task


def run(session: Session, plugin: str, keywords: dict[str, Any], view: View, connection: dict[str, Any]) -> object:
    variables = view.copy()
    variables["vars"] = dict(variables)
    task, templar = lend_task(keywords, variables), session.templar(variables)
    context = PlayContext()
    context.check_mode, context.diff, context.no_log = task.check_mode, task.diff, task.no_log
    context.connection = task.connection = connection["connection"].rpartition(".")[2]
    context.remote_addr, context.remote_user, context.port = connection["host"], connection["user"], connection["port"]
    connection.update(remote_addr=context.remote_addr, remote_user=context.remote_user)
    host = Connection(session.link, context, context.connection, connection)
    host._shell.set_options(var_options={"ansible_remote_tmp": templar.template(variables.get("ansible_remote_tmp", "/tmp"))})
    action = plugin_loaders.action_loader.get(
        plugin, task=task, connection=host, play_context=context, loader=session.loader, templar=templar, shared_loader_obj=plugin_loaders
    )
    try:
        result = action.run(task_vars=variables)
    except (AnsibleActionFail, AnsibleActionSkip) as end:
        result = {**end.result_contribution, "msg": end.message}
    finally:
        action.cleanup()
    if not isinstance(result, dict):
        raise AnsibleError(f"The action plugin {plugin} returned a {type(result).__name__}, not a dict.")
    if not isinstance(result.get("exception", ""), str):
        del result["exception"]
    return result
