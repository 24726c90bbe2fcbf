"""Callback plugins. muster's events become the objects and the calls that they expect."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterable
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.stats import AggregateStats
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import callback_loader
from ansible.utils.display import Display

from .link import refuse
from .proxies import ProxyInclude, ProxyPlay, ProxyPlaybook, ProxyResult, ProxyRole, ProxyTask, Unchanged, give_keywords
from .run import Variables
from .session import Session

COLLECTIONS = {"docker": "community.docker", "podman": "containers.podman", "chroot": "community.general"}
INCLUDES = ("include_tasks", "include_role")


class Callbacks:
    def __init__(self, session: Session) -> None:
        self.session, self.host = session, session.run.inventory.host
        self.plugins: dict[str, Any] = {}
        self.play = ProxyPlay()
        self.guards: list[Unchanged] = []
        self.connections: dict[str, str] = {}  # the last of each host, for the events that name none
        self.tasks: dict[int, ProxyTask] = {}
        self.lost: str | None = None  # why some output could not be written

    def send(self, method: str, *args: object, guards: Iterable[Unchanged] = (), **kwargs: object) -> None:
        for plugin in self.plugins.values():
            self.session.link.plugin = f"callback {plugin._load_name}"
            for name in (method, "v2_on_any"):
                uses = self.session.run.uses
                try:
                    if not plugin.disabled and name in plugin._implemented_callback_methods:
                        call(plugin, name, args, kwargs)
                except AssertionError:
                    raise
                except Exception as error:
                    # It may have missed something that Ansible's own objects have, and left its changes half made.
                    if self.session.run.uses != uses and isinstance(error, (AttributeError, KeyError, TypeError)):
                        refuse(f"failed with {error!r} while it worked on the run's variables")
                    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
                        self.lost = f"callback {plugin._load_name}: {error}"
                    Display().warning(f"Callback dispatch {name!r} failed for plugin {plugin._load_name!r}: {error}")
            for guard in guards:
                guard.check()
            if guards:
                self.session.settle()

    def task(self, fields: dict[str, Any]) -> ProxyTask:
        """Return the same object for every event of one task."""
        builtin, number, role = fields.pop("builtin"), fields.pop("id"), fields.pop("role")
        if number not in self.tasks:
            task = self.tasks[number] = ProxyInclude() if builtin in INCLUDES else ProxyTask()
            written = self.session.link.ask("task", id=number, hidden=fields["no_log"])
            give_keywords(task, written["keywords"])
            task.number, task.search_path, task._loader = number, written["search_path"], self.session.loader
            task._role = ProxyRole(role, task.search_path[0]) if role else None
        task = self.tasks[number]
        task.play = self.play
        if "looped" in fields:
            task.loop = (task.loop or True) if fields.pop("looped") else None
        for name, setting in fields.items():
            setattr(task, name, setting)
        task._finalized = task._squashed = True
        return task

    def starting(self, task: ProxyTask) -> list[Unchanged]:
        """Guard a task that is about to run. Its name is only shown, so a callback may change that."""
        return [Unchanged("task", task, ("name",))]

    def on_playbook(self, path: str) -> None:
        playbook = ProxyPlaybook(self.session.loader)
        playbook._file_name, playbook._basedir = path, os.path.dirname(os.path.abspath(path))
        self.session.loader.set_basedir(playbook._basedir)
        self.send("v2_playbook_on_start", playbook)

    def on_play(self, name: str, hosts: list[str], check: bool, lockstep: bool, path: str) -> None:
        run = self.session.run
        run.send(everything=True)
        run.shared.discard(self.play.variables)
        play = self.play = ProxyPlay()
        play.strategy = "linear" if lockstep else "free"
        give_keywords(play, self.session.link.ask("play"))
        play.name, play.hosts, play.check_mode, play.path = name, hosts, check, path
        play._loader, play._variable_manager, play.variables = self.session.loader, run.manager, Variables(run, "play")
        context = PlayContext(play)
        self.guards = [Unchanged("play", play, ("name", "vars")), Unchanged("play_context", context, ())]
        for plugin in self.plugins.values():
            plugin.set_play_context(context)
        self.send("v2_playbook_on_play_start", play, guards=self.guards)
        self.session.settle(thorough=True)

    def on_plain(self, method: str) -> None:
        self.send(method)

    def on_prompt(self, name: str, private: bool, text: str) -> None:
        self.send("v2_playbook_on_vars_prompt", name, private, text)

    def on_task(self, task: dict[str, Any], handler: bool) -> None:
        proxy = self.task(task)
        if handler:
            self.send("v2_playbook_on_handler_task_start", proxy, guards=self.guards + self.starting(proxy))
        else:
            self.send("v2_playbook_on_task_start", proxy, guards=self.guards + self.starting(proxy), is_conditional=False)
        if self.play.strategy != "free":  # where each host has its own start of a task
            self.session.run.send(everything=True)

    def on_host(self, task: dict[str, Any], host: str) -> None:
        proxy = self.task(task)
        self.send("v2_runner_on_start", self.host(host), proxy, guards=self.starting(proxy))

    def on_notify(self, handler: str, host: str) -> None:
        task = ProxyTask()
        task.name = task.title = handler
        self.send("v2_playbook_on_notify", task, self.host(host))

    def on_include(self, task: dict[str, Any], target: str, hosts: list[str], item: dict[str, Any]) -> None:
        included = IncludedFile(target, {}, item, self.task(task))
        included._hosts = [self.host(host) for host in hosts]
        self.send("v2_playbook_on_include", included)

    def on_result(
        self, methods: list[str], connection: str, task: dict[str, Any], host: str, state: str, values: dict[str, Any], error: str
    ) -> None:
        proxy = self.task(task)
        if connection:
            self.connections[host] = COLLECTIONS.get(connection, "ansible.builtin") + "." + connection
        proxy.connection = self.connections.get(host, proxy.connection)
        extra = {"ignore_errors": proxy.ignore_errors}
        if error:
            values.setdefault("exception", "(traceback unavailable)")
        result = ProxyResult(self.host(host), proxy, values, state, error)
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


def call(plugin: Any, method: str, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
    """Give each call a result of its own, since plugins take out of one what they do not show."""
    if args and isinstance(args[0], ProxyResult):
        plugin._current_task_result = args[0].fresh()
        args = (plugin._current_task_result, *args[1:])
    try:
        getattr(plugin, method)(*args, **kwargs)
    finally:
        plugin._current_task_result = None


def prepared(plugin: Any, extra: dict[str, Any]) -> Any:
    plugin._init_callback_methods()
    plugin.set_options(var_options=extra)
    return plugin


def load(session: Session, stdout: str, enabled: list[str]) -> int:
    """Load the stdout callback, those that are enabled, and those that need not be. Return how many there are."""
    session.callbacks = session.callbacks or Callbacks(session)
    session.link.plugin = "callback"
    extra = session.run.extra_vars()
    plugins = session.callbacks.plugins
    if stdout and stdout not in plugins:
        if (plugin := callback_loader.get(stdout)) is None:
            raise AnsibleError("there is none of that name")
        plugins[stdout] = prepared(plugin, extra)
    automatic = [kind._load_name for kind in callback_loader.all(class_only=True) if not needs_enabling(kind)]
    for name in dict.fromkeys([*automatic, *enabled]):
        session.link.plugin = f"callback {name}"
        try:
            kind = callback_loader.get(name, class_only=True)
            if kind is None:
                Display().warning(f"Skipping callback plugin {name!r}, unable to load")
            elif getattr(kind, "CALLBACK_TYPE", "") != "stdout" and name not in plugins and kind not in map(type, plugins.values()):
                plugins[name] = prepared(callback_loader.get(name), extra)
        except Exception as error:
            Display().warning(f"Failed to load callback plugin {name!r}: {error}")
        session.settle()
    session.settle(thorough=True)
    return len(plugins)


def needs_enabling(kind: type) -> bool:
    return bool(getattr(kind, "CALLBACK_NEEDS_ENABLED", False) or getattr(kind, "CALLBACK_NEEDS_WHITELIST", False))


def emit(session: Session, kind: str, **fields: object) -> str | None:
    """Return why output was lost, if some was."""
    callbacks: Callbacks = session.callbacks
    getattr(callbacks, "on_" + kind)(**fields)
    try:
        sys.stdout.flush()
    except OSError as error:  # the run goes on without its output
        callbacks.lost = f"a callback's standard output: {error}"
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return callbacks.lost
