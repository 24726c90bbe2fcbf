"""Stand-ins for Ansible's tasks, results, plays and roles. A plugin that asks one for what muster cannot give stops the run."""

from __future__ import annotations

import sys
from typing import Any, ClassVar, cast

from ansible.executor.task_result import CallbackTaskResult
from ansible.module_utils._internal._messages import DeprecationSummary, ErrorSummary, Event, WarningSummary
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook import Playbook
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.loader import action_loader, module_loader

from .link import fingerprint, refuse
from .process import is_plugin


class Partial:
    """An object of Ansible's own class, of which some attributes hold nothing that is true."""

    kind = ""
    lacking: ClassVar[frozenset[str]] = frozenset()

    def __getattribute__(self, name: str) -> Any:
        if name in type(self).lacking and is_plugin(sys._getframe(1).f_globals):
            refuse(f"asked for {type(self).kind}.{name}")
        return super().__getattribute__(name)


def give_keywords(target: Any, keywords: dict[str, Any]) -> None:
    """Set keywords with the types that Ansible gives them. One that is still a template stays so."""
    for name, setting in keywords.items():
        name = "async_val" if name == "async" else name
        if name not in target.fattributes:
            continue
        kind, plain = target.fattributes[name].isa, not (isinstance(setting, str) and "{" in setting)
        if plain and setting is not None and kind == "bool":
            setting = boolean(setting, strict=False)
        elif plain and setting is not None and kind == "list" and not isinstance(setting, list):
            setting = [setting]
        elif kind == "int" and str(setting).isdigit():
            setting = int(setting)
        if name == "collections" and setting and not {"ansible.builtin", "ansible.legacy"}.intersection(setting):
            setting = [*setting, "ansible.legacy"]
        setattr(target, name, setting)


class Unchanged:
    """Remembers the keywords of an object, whose changes muster could not take over."""

    def __init__(self, kind: str, target: Any, free: tuple[str, ...]) -> None:
        self.kind, self.target = kind, target
        self.before = {name: fingerprint(getattr(target, name)) for name in target.fattributes if name not in free}

    def check(self) -> None:
        for name, before in self.before.items():
            if fingerprint(getattr(self.target, name)) != before:
                refuse(f"changed {self.kind}.{name}")


class ProxyTask(Partial, Task):
    """A task that stands alone, with the keywords that it inherits."""

    kind = "task"
    lacking = frozenset({"_parent", "_ds", "get_ds", "get_dep_chain", "get_first_parent_include", "get_include_params", "loop_control"})
    search_path: list[str] = []
    path = title = ""
    number = 0
    play: ProxyPlay | None = None

    @property
    def resolved_action(self) -> str | None:
        """Follow Ansible's routing only for a plugin that asks. A template has no answer."""
        if self._resolved_action:
            return str(self._resolved_action)
        if "{" in self.action:
            return None
        for loader in (action_loader, module_loader):
            found = loader.find_plugin_with_context(self.action, collection_list=self.collections, ignore_deprecated=True)
            if found.resolved:
                return str(found.resolved_fqcn)
        return str(self.action)  # a native one, whose collection need not be installed

    def get_name(self, include_role_fqcn: bool = True) -> str:
        return self.title or self.name

    def get_search_path(self) -> list[str]:
        return list(self.search_path)

    def get_path(self) -> str:
        return self.path

    def get_play(self) -> ProxyPlay:
        return self.play or refuse("asked for the play of a task")

    def get_variable_manager(self) -> object:
        return self.get_play().get_variable_manager()

    def copy(self, *args: object, **kwargs: object) -> ProxyTask:
        other = ProxyTask()
        other.__dict__.update(self.__dict__, _args=dict(self.args))
        return other


class ProxyInclude(ProxyTask, TaskInclude):
    """Callbacks tell an include by its class, and leave out its results."""


def containers_copied(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: containers_copied(item) for key, item in data.items()}
    return [containers_copied(item) for item in data] if isinstance(data, list) else data


class ProxyResult(CallbackTaskResult):
    """All that a callback may ask of a result. Ansible's own class is built in another way by each of its versions."""

    # These hide the properties of the same names.
    host = task = result = task_fields = task_name = exception = _host = _task = _result = _task_fields = cast(Any, None)
    warnings = deprecations = cast(Any, ())

    def __init__(self, host: object, task: ProxyTask, values: dict[str, Any], state: str, error: str) -> None:
        self.host = self._host = host
        self.task = self._task = task
        self.result = self._result = values
        self.task_fields = self._task_fields = {name: getattr(task, name) for name in task.fattributes if name != "loop_control"}
        self.task_name = task.name or task.get_name()
        self.warnings = [WarningSummary(event=Event(msg=str(text))) for text in values.get("warnings") or ()]
        deprecations = [entry.get("msg") if isinstance(entry, dict) else entry for entry in values.get("deprecations") or ()]
        self.deprecations = [DeprecationSummary(event=Event(msg=str(text))) for text in deprecations]
        self.exception = ErrorSummary(event=Event(msg=error)) if error else None
        self._state, self._changed = state, bool(values.get("changed"))

    def fresh(self) -> ProxyResult:
        other = object.__new__(ProxyResult)
        other.__dict__.update(self.__dict__)
        other.result = other._result = containers_copied(self.result)
        return other

    def is_changed(self) -> bool:
        return self._changed

    def is_skipped(self) -> bool:
        return self._state == "skipped"

    def is_failed(self) -> bool:
        return self._state == "failed"

    def is_unreachable(self) -> bool:
        return self._state == "unreachable"


class ProxyPlay(Partial, Play):
    """A play without its tasks. What a callback does to its variables counts."""

    kind = "play"
    lacking = frozenset(
        {"pre_tasks", "roles", "tasks", "post_tasks", "handlers", "vars_files", "vars_prompt", "_ds", "_removed_hosts"}
        | {"get_tasks", "get_roles", "get_handlers", "get_vars_files", "get_ds", "compile", "serialize", "dump_attrs"}
    )
    path = ""
    variables: Any = None

    def get_path(self) -> str:
        return self.path

    @property
    def vars(self) -> dict[str, Any]:
        return self.variables.get() if self.variables else {}

    @vars.setter
    def vars(self, replacement: dict[str, Any]) -> None:
        if self.variables:
            self.variables.replace(replacement)


class ProxyPlaybook(Partial, Playbook):
    kind = "playbook"
    lacking = frozenset({"get_plays", "_entries"})


class ProxyRole:
    """A role, of which only the name and the folder are known."""

    def __init__(self, name: str, path: str) -> None:
        self._full_name, self._role_path = name, path
        self._role_collection, _, short = name.rpartition(".") if name.count(".") >= 2 else ("", "", name)
        self._role_name = self.name = short

    def get_name(self, include_role_fqcn: bool = True) -> str:
        return self._full_name if include_role_fqcn else self.name

    def get_role_path(self) -> str:
        return self._role_path

    def __getattr__(self, name: str) -> object:
        if not name.startswith("__") and hasattr(Role(), name):
            refuse(f"asked for role.{name}")
        raise AttributeError(name)

    __str__ = get_name
