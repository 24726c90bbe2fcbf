"""The pipes to muster, and the means to step into Ansible's methods."""

from __future__ import annotations

import functools
import json
import os
import shutil
import signal
import threading
from typing import Any, Callable

REQUESTS, REPORTS, LIFELINE = 3, 4, 5


def _leave_sweeper(folder: str) -> None:
    """Starts a process that removes the folder once this one and all its forks have ended, for when muster was killed.

    None of those can do it: Ansible may end by itself halfway through, and a worker may still be writing there.
    """
    ended, alive = os.pipe()
    if os.fork():
        os.close(ended)
        return
    os.setsid()
    for descriptor in (0, 1, 2, REQUESTS, REPORTS, LIFELINE, alive):
        os.close(descriptor)
    os.read(ended, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


class Link:
    """Only the main process uses it. A worker's findings travel with its results."""

    def __init__(self) -> None:
        _leave_sweeper(os.path.dirname(__file__))
        for descriptor in (REQUESTS, REPORTS, LIFELINE):
            os.set_inheritable(descriptor, False)
        self._incoming, self._outgoing = os.fdopen(REQUESTS, "rb"), os.fdopen(REPORTS, "wb", buffering=0)
        self._lock, self._pid = threading.Lock(), os.getpid()
        self._hold_on()
        os.register_at_fork(after_in_child=self._hold_on)

    def _hold_on(self) -> None:
        """Has this process end when muster closes the lifeline, or dies."""

        def watch() -> None:
            os.read(LIFELINE, 1)
            self._end()

        threading.Thread(target=watch, daemon=True).start()

    def _end(self) -> None:
        if self.in_worker() and os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)  # with the ssh or the command that it waits for
        os._exit(1)

    def in_worker(self) -> bool:
        return os.getpid() != self._pid

    def send(self, **message: Any) -> None:
        rest = memoryview(json.dumps(message).encode() + b"\n")
        with self._lock:
            try:
                while rest:
                    rest = rest[self._outgoing.write(rest) :]
            except BrokenPipeError:
                self._end()  # muster was killed, and an exception in a callback would not stop the run

    def receive(self) -> Any:
        return json.loads(self._incoming.readline())


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Puts a function in the place of a method. It gets the original before the method's own arguments."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, method)

    return replace
