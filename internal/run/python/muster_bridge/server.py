"""Imports ansible-core once, and forks a worker for each connection. A worker answers one request at a time."""

from __future__ import annotations

import atexit
import gc
import json
import os
import signal
import socket
import sys
from collections.abc import Callable
from typing import NoReturn

OLDEST = (2, 19)


def load() -> Callable[[socket.socket], None]:
    """Return what a worker does: its work, or else saying why it cannot."""
    try:
        from ansible.release import __version__

        if tuple(int(part) for part in __version__.split(".")[:2]) < OLDEST:
            raise ImportError(f"it has version {__version__}")
        from .worker import work
    except Exception as error:
        greeting = json.dumps({"error": str(error)}).encode() + b"\n"
        return lambda connection: connection.sendall(greeting)
    return work


def main() -> None:
    gc.disable()  # all that importing makes, it keeps
    work = load()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control = socket.socket(fileno=3)
    while fds := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=fds[0]) as connection:
            if os.fork() == 0:
                control.close()
                become_worker(work, connection)
    end()


def end() -> NoReturn:
    """Exit without taking ansible-core apart, which the run would wait a tenth of a second for."""
    try:
        atexit._run_exitfuncs()
        sys.stdout.flush()
    finally:
        os._exit(0)


def become_worker(work: Callable[[socket.socket], None], connection: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    connection.set_inheritable(False)
    atexit._clear()  # those are the server's
    try:
        work(connection)
    finally:
        end()
