"""Runs the real ansible-playbook many times for the price of one start.

Each line of the input is a JSON object with a folder, arguments and the name of a file for the output. It is run in a
fork of this process, and answered by a line with the exit code.
"""

import contextlib
import copy
import gc
import importlib
import json
import marshal
import os
import signal
import sys
from pathlib import Path
from types import CodeType
from typing import Any

import jinja2
from ansible.cli.playbook import main as ansible_playbook
from ansible.executor.process.worker import WorkerProcess
from ansible.inventory.group import Group
from ansible.plugins import loader

SECONDS_FOR_A_RUN = 300

# The code of the templates that earlier runs have compiled, and of those that this one has.
known: dict[str, CodeType] = {}
fresh: dict[str, CodeType] = {}
compile_template = jinja2.Environment.compile


def warm_up() -> None:
    """Load what every run would load for itself."""
    for name in ("handler", "handler_task_include", "included_file", "role.include", "role_include", "task_include"):
        importlib.import_module(f"ansible.playbook.{name}")
    importlib.import_module("ansible.plugins.vars.host_group_vars")  # through its loader, it would count as enabled already
    # Each run would set up the finder of collections again, which drops what has been loaded through it.
    loader.init_plugin_loader()
    sys.modules["ansible.cli"].init_plugin_loader = lambda *_: None
    for plugins in (loader.become_loader, loader.callback_loader, loader.connection_loader, loader.shell_loader):
        list(plugins.all(class_only=True))
    for plugins, names in (
        (loader.action_loader, "add_host assert debug fail group_by include_vars raw set_fact set_stats validate_argument_spec"),
        (loader.cache_loader, "memory"),
        (loader.inventory_loader, "auto host_list ini script toml yaml"),
        (loader.lookup_loader, "dict file first_found items nested sequence template vars"),
        (loader.strategy_loader, "free host_pinned linear"),
    ):
        for name in names.split():
            plugins.get(name, class_only=True)
    loader.filter_loader.get("default")
    loader.test_loader.get("failed")
    loader.module_loader.find_plugin("debug")
    gc.disable()
    gc.freeze()


def work_in_place(worker: Any) -> None:
    """Do a worker's task without a fork, on copies of what a fork would have kept to itself."""
    from ansible._internal._task import TaskContext

    worker._task, worker._host = worker._task.copy(exclude_tasks=True), copy.copy(worker._host)
    worker._task_vars, worker._play_context = dict(worker._task_vars), worker._play_context.copy()
    with TaskContext(worker._task):
        worker._run()


def compile_once(environment: jinja2.Environment, source: Any, *args: Any, **options: Any) -> CodeType:
    """Compile a template only if no run has."""
    key = repr((source, args, options))
    if key not in known:
        known[key] = fresh[key] = compile_template(environment, source, *args, **options)
    return known[key]


def order_groups(names: list[str]) -> None:
    """Choose the order of groups in sets, which otherwise follows from their addresses in memory."""
    places = {name: place for place, name in enumerate(names)}
    Group.__hash__ = lambda group: places.get(getattr(group, "name", ""), len(places))


def run(request: dict[str, Any]) -> int:
    """Become ansible-playbook."""
    signal.alarm(SECONDS_FOR_A_RUN)
    os.chdir(request["dir"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(request["output"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    if (order := Path("group-order")).exists():
        order_groups(order.read_text().split())
    if request["unforked"]:
        WorkerProcess.start, jinja2.Environment.compile = work_in_place, compile_once
        sys.stdout.getvalue = sys.stderr.getvalue = str
    try:
        ansible_playbook(["ansible-playbook", *request["args"]])
    except SystemExit as end:
        return int(end.code or 0)
    finally:
        sys.stdout.flush()
    return 0


def main() -> None:
    """Answer until the input ends."""
    warm_up()
    compiled = Path("compiled").absolute()
    for line in sys.stdin:
        compiled.write_bytes(marshal.dumps({}))
        child = os.fork()
        if child == 0:
            code = 250
            with contextlib.suppress(Exception):
                code = run(json.loads(line))
                compiled.write_bytes(marshal.dumps(fresh))
            os._exit(code)
        status = os.waitpid(child, 0)[1]
        known.update(marshal.loads(compiled.read_bytes()))
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
