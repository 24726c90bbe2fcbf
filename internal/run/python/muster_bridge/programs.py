"""The programs that a connection plugin starts on the controller."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

Options = dict[str, Any]


@contextlib.contextmanager
def starting(change: Callable[[list[str], Options], tuple[list[str], Options] | None]) -> Iterator[None]:
    """Show a function each program that is about to start, with the options of Popen. It may return others."""
    start = subprocess.Popen.__init__

    def look(self: Any, args: Any, *more: Any, **options: Any) -> None:
        args = args if isinstance(args, (str, bytes, os.PathLike)) else list(args)
        argv = [os.fsdecode(word) for word in (args if isinstance(args, list) else [args])]
        args, options = change(argv, options) or (args, options)
        start(self, args, *more, **options)

    subprocess.Popen.__init__ = look  # type: ignore[method-assign]
    try:
        yield
    finally:
        subprocess.Popen.__init__ = start  # type: ignore[method-assign]
