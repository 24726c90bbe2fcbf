"""The environment variables that a cluster's worker does not have as its client does. A plugin must not go by them."""

from __future__ import annotations

import os
import re
import sys
import types
from collections.abc import Iterator

from .link import refuse
from .process import is_plugin

# What describes a machine, and libraries read at every turn. These count only where a plugin itself asks.
MACHINE = re.compile(
    r"HOME|USER(NAME)?|LOGNAME|SHELL|HOSTNAME|LANG(UAGE)?|TZ|TMP(DIR)?|TEMP|DISPLAY|COLUMNS|LINES|EDITOR|PAGER|VIRTUAL_ENV"
    r"|(LC_|XDG_|SSH_|SSL_|PYTHON).*|.*(_CA_BUNDLE|_PROXY|_proxy)"
)
# What is always the worker's.
WORKERS = re.compile(r"PATH|(ANSIBLE|MUSTER)_.*|")
PASSED_THROUGH = {"os", "posixpath", "collections.abc", "_collections_abc", "pathlib"}


def guard() -> None:
    """Have a read of one of the variables stop the run. A copy of the whole environment does not."""
    # The names are objects of their own, by which a read that follows a listing is known.
    unshared = {name: name for name in os.environ.get("_MUSTER_UNSHARED", "").split("=") if not WORKERS.fullmatch(name)}
    if not unshared:
        return

    class Guarded(os._Environ):  # type: ignore[type-arg]
        def __iter__(self) -> Iterator[str]:
            return (unshared.get(name, name) for name in super().__iter__())

        def __getitem__(self, name: str) -> str:
            if unshared.get(name, name) is not name and (not MACHINE.fullmatch(name) or asked_by_plugin(sys._getframe(1))):
                refuse(f"read the environment variable {name}, which the client has otherwise (see cluster_env and cluster_worker_env)")
            return str(super().__getitem__(name))

    os.environ.__class__ = Guarded


def asked_by_plugin(frame: types.FrameType) -> bool:
    while frame.f_back and frame.f_globals.get("__name__") in PASSED_THROUGH:
        frame = frame.f_back
    return is_plugin(frame.f_globals)
