"""The programs that a connection plugin starts on the controller."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

Options = dict[str, Any]

# It moves the kubeconfig from its environment to a file without a name, which each reading opens anew.
WITH_KUBECONFIG = """f=$(mktemp) && exec 9<"$f" && rm "$f" && printf %s "$MUSTER_KUBECONFIG" >/dev/fd/9 || exit 255
KUBECONFIG=/dev/fd/9:${KUBECONFIG:-$HOME/.kube/config}; export KUBECONFIG; unset MUSTER_KUBECONFIG; exec "$@"
"""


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


def without_login(argv: list[str], options: Options) -> tuple[list[str], Options] | None:
    """Move a token or password from the arguments of kubectl or oc, which all users see, to a user in a kubeconfig."""
    if os.path.basename(argv[0]) not in ("kubectl", "oc") or "exec" not in argv or sys.platform != "linux":
        return None
    end = argv.index("exec")
    kept, taken, words = [], {}, iter(argv[1:end])
    for word in words:
        flag, joined, text = word.partition("=")
        if flag in ("--token", "--username", "--password", "--kubeconfig"):
            taken[flag[2:]] = text if joined else next(words, "")
        else:
            kept.append(word)
    env = {os.fsdecode(name): os.fsdecode(text) for name, text in (options.get("env") or os.environ).items()}
    if path := taken.pop("kubeconfig", None):
        if not os.path.exists(path):  # kubectl would pass over it in a list, and go to another cluster
            raise FileNotFoundError(f"The kubeconfig {path} does not exist.")
        env["KUBECONFIG"] = path
    flags = {word.partition("=")[0] for word in kept}
    in_pod = "KUBERNETES_SERVICE_HOST" in env and not path and not flags & {"--server", "-s"}  # whose own account yields only to a flag
    if in_pod or "--user" in flags or not taken.keys() & {"token", "password"}:
        return None
    env["MUSTER_KUBECONFIG"] = json.dumps({"apiVersion": "v1", "kind": "Config", "users": [{"name": "muster", "user": taken}]})
    return ["/bin/sh", "-c", WITH_KUBECONFIG, "sh", argv[0], *kept, "--user", "muster", *argv[end:]], {**options, "env": env}
