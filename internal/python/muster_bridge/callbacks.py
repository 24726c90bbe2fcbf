"""Callback plugins. muster's events become the objects and the calls that they expect."""

from __future__ import annotations

import uuid
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.executor.stats import AggregateStats
from ansible.executor.task_result import CallbackTaskResult
from ansible.inventory.host import Host
from ansible.module_utils._internal._messages import Event, WarningSummary
from ansible.playbook import Playbook
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.loader import callback_loader
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display

from .actions import LentTask
from .session import Session

COLLECTIONS = {"docker": "community.docker", "podman": "containers.podman", "chroot": "community.general"}
INCLUDES = ("include_tasks", "include_role")


class LentInclude(LentTask, TaskInclude):
    """Callbacks tell an include by its class, and leave out its results."""


class Named:
    """Stands for a role, of which callbacks ask only the name."""

    def __init__(self, name: str) -> None:
        self._role_name = self.name = name

    def get_name(self, include_role_fqcn: bool = True) -> str:
        return self.name

    __str__ = get_name


class Callbacks:
    def __init__(self, session: Session, plugins: list[Any]) -> None:
        self.session, self.plugins = session, plugins
        self.play = Play()
        self.connections: dict[str, str] = {}  # the last of each host, for the events that name none
        self.tasks: dict[int, LentTask] = {}

    def send(self, method: str, *args: object, **kwargs: object) -> None:
        for plugin in self.plugins:
            for name in (method, "v2_on_any"):
                try:
                    if not plugin.disabled:
                        getattr(plugin, name)(*args, **kwargs)
                except Exception as error:
                    Display().warning(f"Callback dispatch {name!r} failed for plugin {plugin._load_name!r}: {error}")

    def task(self, fields: dict[str, Any]) -> LentTask:
        """Return the same object for every event of one task."""
        builtin = fields.pop("builtin")
        task = self.tasks.setdefault(fields.pop("id"), LentInclude() if builtin in INCLUDES else LentTask())
        role, task._resolved_action = fields.pop("role"), "ansible.builtin." + builtin if builtin else fields["action"]
        task.loop = fields.pop("looped", None) or None
        for name, setting in fields.items():
            setattr(task, name, setting)
        task._role = Named(role) if role else None
        task._finalized = task._squashed = True
        return task

    def on_playbook(self, path: str) -> None:
        playbook = Playbook(self.session.loader)
        playbook._file_name = path
        self.send("v2_playbook_on_start", playbook)

    def on_play(self, name: str, hosts: list[str], check: bool, lockstep: bool, path: str) -> None:
        self.play = Play()
        self.play.name, self.play.hosts, self.play.check_mode = name, hosts, check
        self.play.strategy = "linear" if lockstep else "free"
        self.play._uuid, self.play.get_path = str(uuid.uuid4()), lambda: path
        for plugin in self.plugins:
            plugin.set_play_context(PlayContext())
        self.send("v2_playbook_on_play_start", self.play)

    def on_plain(self, method: str) -> None:
        self.send(method)

    def on_prompt(self, name: str, private: bool, text: str) -> None:
        self.send("v2_playbook_on_vars_prompt", name, private, text)

    def on_task(self, task: dict[str, Any], handler: bool) -> None:
        if handler:
            self.send("v2_playbook_on_handler_task_start", self.task(task))
        else:
            self.send("v2_playbook_on_task_start", self.task(task), is_conditional=False)

    def on_host(self, task: dict[str, Any], host: str) -> None:
        self.send("v2_runner_on_start", Host(host), self.task(task))

    def on_notify(self, handler: str, host: str) -> None:
        task = LentTask()
        task.name = task.title = handler
        self.send("v2_playbook_on_notify", task, Host(host))

    def on_include(self, task: dict[str, Any], target: str, hosts: list[str], item: dict[str, Any]) -> None:
        included = IncludedFile(target, {}, item, self.task(task))
        included._hosts = [Host(host) for host in hosts]
        self.send("v2_playbook_on_include", included)

    def on_result(self, methods: list[str], connection: str, task: dict[str, Any], host: str, values: dict[str, Any]) -> None:
        lent = self.task(task)
        if connection:
            self.connections[host] = COLLECTIONS.get(connection, "ansible.builtin") + "." + connection
        lent.connection = self.connections.get(host, lent.connection)
        extra = {"ignore_errors": lent.ignore_errors}
        values.pop("deprecations", None)  # muster has shown them
        if values.get("warnings"):
            values["warnings"] = [WarningSummary(event=Event(msg=str(text))) for text in values["warnings"]]
        values.pop("exception", None)
        result = CallbackTaskResult(Host(host), lent, values, {"name": lent.name, "action": lent.action, "args": lent.args, **extra})
        for method in methods:
            self.send(method, result, **(extra if method == "v2_runner_on_failed" else {}))

    def on_stats(self, counts: dict[str, dict[str, int]], custom: dict[str, Any]) -> None:
        stats = AggregateStats()
        for host, figures in counts.items():
            stats.processed[host] = 1
            for name, figure in figures.items():
                if figure:
                    getattr(stats, name)[host] = figure
        stats.custom = custom
        self.send("v2_playbook_on_stats", stats)


def load(session: Session, stdout: str, enabled: list[str], options: dict[str, Any]) -> int:
    """Load the stdout callback, those that are enabled, and those that need not be. Return how many there are."""
    context.CLIARGS = CLIArgs(options)
    plugins = []
    if stdout:
        plugins.append(callback_loader.get(stdout))
        if plugins[0] is None:
            raise AnsibleError("there is none of that name")
    automatic = [kind._load_name for kind in callback_loader.all(class_only=True) if not needs_enabling(kind)]
    for name in dict.fromkeys([*automatic, *enabled]):
        kind = callback_loader.get(name, class_only=True)
        if kind is None:
            Display().warning(f"Skipping callback plugin {name!r}, unable to load")
        elif getattr(kind, "CALLBACK_TYPE", "") != "stdout":
            plugins.append(callback_loader.get(name))
    for plugin in plugins:
        plugin.set_options()
    session.callbacks = Callbacks(session, plugins)
    return len(plugins)


def needs_enabling(kind: type) -> bool:
    return bool(getattr(kind, "CALLBACK_NEEDS_ENABLED", False) or getattr(kind, "CALLBACK_NEEDS_WHITELIST", False))


def emit(session: Session, kind: str, **fields: object) -> None:
    getattr(session.callbacks, "on_" + kind)(**fields)
