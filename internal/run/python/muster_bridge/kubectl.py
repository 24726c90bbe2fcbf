"""Keeping a token or password out of the arguments of kubectl and oc, which every account on the controller can read."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

from .programs import Options

# These move a kubeconfig from the environment to a file, which kubectl reads more than once. Only Linux opens one anew that
# has no name. Elsewhere it is private, and goes when the program has ended.
NAMELESS = """f=$(mktemp) && exec 9<"$f" && rm "$f" && f=/dev/fd/9 || exit 255
"""
NAMED = """f=$(mktemp) || exit 255
( (trap '' HUP INT TERM; while kill -0 $$; do sleep 1; done; rm -f "$f") & ) </dev/null >/dev/null 2>&1
"""
START = """printf %s "$MUSTER_KUBECONFIG" >"$f" || exit 255
KUBECONFIG=$f:${KUBECONFIG:-$HOME/.kube/config}; export KUBECONFIG; unset MUSTER_KUBECONFIG; exec "$@"
"""
POD_AUTHORITY = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"
LOGIN = ("token", "username", "password")
# What a user of the kubeconfig still gives where flags have the login.
BESIDE_LOGIN = ("client-certificate-data", "client-key-data", "as", "as-uid", "as-groups", "as-user-extra")

Env = dict[str, str]


def without_login(argv: list[str], options: Options) -> tuple[list[str], Options] | None:
    """Return the command with the token or password of its flags in a kubeconfig, or None if it has none."""
    if os.path.basename(argv[0]) not in ("kubectl", "oc") or "exec" not in argv:
        return None
    end = argv.index("--") if "--" in argv else argv.index("exec")
    kept, taken = cut_flags(argv[1:end], *LOGIN, "kubeconfig", "user")
    if not taken.keys() & {"token", "password"}:
        return None
    env = {os.fsdecode(name): os.fsdecode(text) for name, text in (options.get("env") or os.environ).items()}
    if path := taken.get("kubeconfig"):
        if not os.path.exists(path):  # kubectl would pass over it in a list, and go to another cluster
            raise FileNotFoundError(f"The kubeconfig {path} does not exist.")
        env["KUBECONFIG"] = path
    flags = cut_flags(kept, "context", "cluster", "server", "certificate-authority", "insecure-skip-tls-verify")[1]
    login = {name: taken[name] for name in LOGIN if taken.get(name)}
    theirs = in_force(argv[0], env, flags.get("context"))
    if "KUBERNETES_SERVICE_HOST" in env and not theirs.get("clusters") and not flags.keys() & {"server", "cluster"}:
        if "token" not in login:  # the pod's own account yields to nothing else
            return [argv[0], *kept, *argv[end:]], {**options, "env": env}
        kept = [*pods_server(env, flags), *kept]
    if name := taken.get("user"):
        theirs = in_force(argv[0], env, "muster", kubeconfig("context", {"user": name}))
        if not theirs:
            raise LookupError(f"The kubeconfig has no user {name}, or a file of that user cannot be read.")
    for entry in theirs.get("users") or []:
        login.update({key: entry["user"][key] for key in BESIDE_LOGIN if key in entry["user"]})
    argv, env = with_kubeconfig([argv[0], "--user=muster", *kept, *argv[end:]], env, kubeconfig("user", login))
    return argv, {**options, "env": env}


def cut_flags(words: list[str], *names: str) -> tuple[list[str], dict[str, str]]:
    """Return the words without some flags, and the values of those."""
    kept, taken, rest = [], {}, iter(words)
    for word in rest:
        flag, joined, text = word.partition("=")
        name = "server" if flag == "-s" else flag.removeprefix("--")
        if name == flag or name not in names:
            kept.append(word)
        else:
            taken[name] = text if joined else "true" if name.startswith("insecure") else next(rest, "")
    return kept, taken


def pods_server(env: Env, flags: dict[str, str]) -> list[str]:
    """Return flags for the server that kubectl finds by itself in a pod, where it would pass over every kubeconfig's user."""
    host = env["KUBERNETES_SERVICE_HOST"]
    server = f"--server=https://{f'[{host}]' if ':' in host else host}:{env.get('KUBERNETES_SERVICE_PORT', '443')}"
    if "certificate-authority" in flags or flags.get("insecure-skip-tls-verify", "").lower() in ("true", "t", "1"):
        return [server]
    return [server, "--certificate-authority=" + POD_AUTHORITY]


def kubeconfig(kind: str, entry: dict[str, Any]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "Config", kind + "s": [{"name": "muster", kind: entry}]})


def with_kubeconfig(argv: list[str], env: Env, text: str) -> tuple[list[str], Env]:
    """Return a command that has one more kubeconfig, before the user's own."""
    script = (NAMELESS if sys.platform == "linux" else NAMED) + START
    return ["/bin/sh", "-c", script, "sh", *argv], {**env, "MUSTER_KUBECONFIG": text}


def in_force(program: str, env: Env, context: str | None, more: str = "") -> dict[str, Any]:
    """Return the cluster and the user of a context, with their files' content, or nothing if there is no such context."""
    argv = [program, "config", "view", "--minify", "--flatten", "--output=json", *(["--context=" + context] if context else [])]
    if more:
        argv, env = with_kubeconfig(argv, env, more)
    done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return dict(json.loads(done.stdout)) if done.returncode == 0 else {}
