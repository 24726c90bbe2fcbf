"""Reports each result, with the arguments that its action was given and what that action returned."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import muster_marks as marks
from ansible import constants
from ansible.playbook.task import Task
from ansible.plugins.action import ActionBase
from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import callback_loader
from muster_link import Link, around

# The field under which a worker's findings travel with a task's own. Nothing that a playbook can read has it.
_NOTE = "_muster_note"


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key if isinstance(key, (str, int, float, type(None))) else _plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value if isinstance(value, (str, int, float, type(None))) else str(value)


def _answer(result: Mapping[str, Any]) -> Any:
    return _plain({key: item for key, item in result.items() if key not in ("exception", "invocation") and not key.startswith("_ansible_")})


def _watch_actions(link: Link) -> None:
    running = False

    @around(ActionBase, "__init__")
    def create(original: Any, action: Any, *args: Any, **kwargs: Any) -> None:
        original(action, *args, **kwargs)
        if running:
            return  # one action is calling another
        task, run = action._task, action.run

        def run_and_note(*args: Any, **kwargs: Any) -> Any:
            nonlocal running
            call = vars(task).setdefault(_NOTE, {})
            if not call:  # a retry finds the arguments as the action has left them
                call.update(args=_plain(task.args), real=not task.check_mode, quiet=not task.diff, delegate=task.delegate_to or "")
            running = True
            try:
                result = run(*args, **kwargs)
            finally:
                running = False
            if isinstance(result, Mapping):
                call["answer"] = _answer(result) if call["real"] else {"diff": _plain(result.get("diff"))}
                call["sets"] = [str(name) for name in result.get("ansible_facts") or ()]
            return result

        action.run = run_and_note

    @around(Task, "dump_attrs")
    def dump(original: Any, task: Any) -> Any:
        fields = original(task)
        if link.in_worker():
            fields[_NOTE] = json.dumps({**vars(task).get(_NOTE, {}), "marks": sorted(marks.current)})
        return fields


def _hand_on(passed_on: list[str], task: Any, facts: list[str], values: Mapping[str, Any]) -> None:
    """Marks what later tasks can read of this one."""
    marks.hand_on(passed_on, [task.register] if isinstance(task.register, str) else task.register or ())
    action = task.action.rpartition(".")[2]
    if action == "add_host":
        marks.hand_on(passed_on, task.args)
    elif action in ("include_tasks", "include_role"):
        if marks.SECRET in passed_on and "ansible_loop_var" in values:  # by value, since most loops' variables have one name
            marks.learn(json.dumps(_plain([values.get(values["ansible_loop_var"])]), ensure_ascii=False))
    elif action not in ("gather_facts", "setup", "include_vars"):  # what those set is not made from what the task has read
        marks.hand_on(passed_on, facts)


class Callback(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    ansible_name = "muster_compare"

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.wants_implicit_tasks, self._link = True, link

    def set_options(self, *args: Any, **kwargs: Any) -> None:
        """It has none."""

    def _report(self, result: Any, state: str, item: bool = False) -> None:
        task, values = result.task, result.result
        # From ansible-core 2.21 the worker's fields are only on the task.
        note = json.loads(getattr(task, _NOTE, None) or result._task_fields.get(_NOTE) or "{}")
        names = note.pop("sets", [])
        no_log = "censored" in values
        if passed_on := note.get("marks", []) + ([marks.SECRET] if no_log else []):
            _hand_on(passed_on, task, names, values)
        if note.get("real") and task.async_val and task.poll:
            note["answer"] = _answer(values)  # the action has only started the job
        written = task.get_ds()
        name = written.get("name") if isinstance(written, Mapping) else None
        self._link.send(
            result={
                **note,
                "host": result.host.get_name(),
                "path": task.get_path(),
                "name": str(name or task.action),
                "action": task.action,
                "item": item,
                "state": "changed" if state == "ok" and result.is_changed() else state,
                "no_log": no_log,
                "message": str(values.get("msg", "")) if state in ("failed", "unreachable") else "",
            }
        )

    def v2_runner_on_ok(self, result: Any) -> None:
        self._report(result, "ok")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._report(result, "failed")

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._report(result, "skipped")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._report(result, "unreachable")

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._report(result, "ok", item=True)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._report(result, "unreachable" if result.is_unreachable() else "failed", item=True)

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self._report(result, "skipped", item=True)

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self._link.send(ended=False)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._link.send(ended=True)


def install(link: Link) -> None:
    """Makes this the only callback, since one of the user's may send mail, and one beside a playbook needs no enabling."""
    _watch_actions(link)
    callback = Callback(link)
    callback_loader.get = lambda name, *args, class_only=False, **kwargs: None if class_only else callback

    @around(callback_loader, "all")
    def name_the_others(original: Any, *args: Any, **kwargs: Any) -> Any:
        own = Path(inspect.getfile(CallbackBase)).parent
        found = [Path(path).stem for path in original(path_only=True) if Path(path).parent != own]
        link.send(callbacks=sorted({*found, *constants.CALLBACKS_ENABLED}))
        return iter(())
