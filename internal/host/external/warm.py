"""A warm interpreter on a host: it compiles what modules are made of once, and forks for each task.

A connection brings a socket and the task's two outputs. The request is one line of JSON on that socket, and the
fork answers with its process id and then, if it lives that long, with how it ended.
"""

from __future__ import annotations

import gc
import sys

del sys.path[0]  # the working folder
gc.disable()  # all that the server makes, it keeps

import array
import atexit
import contextlib
import importlib
import importlib.machinery
import io
import json
import os
import re
import resource
import signal
import site
import socket
import types
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

PRELOADED = "ansible.module_utils._internal._ansiballz._loader"
DIALECTS = "ansible.module_utils._internal._json._profiles."
STDLIB = os.path.dirname(os.__file__) + os.sep
# Libraries that are slow to import, and then hold no thread, socket or reading of the host. Others may: requests, for
# one, can load the trusted certificates as it is imported, and would miss those that a later task adds.
INERT = ("cryptography", "jinja2", "lxml", "MySQLdb", "psycopg", "psycopg2", "pymysql", "yaml")


class Member(NamedTuple):
    path: str
    source: bytes
    code: types.CodeType


class Payload:
    """Finds and loads the members of a module's archive, from code that was compiled before the fork."""

    def __init__(self, archive: str, compiled: dict[tuple[str, int, int], Member]) -> None:
        self.archive = archive
        self.members: dict[str, Member] = {}
        with zipfile.ZipFile(archive) as members, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for info in members.infolist():
                path, key = info.filename, (info.filename, info.file_size, info.CRC)
                # What does not compile is left to the archive itself, to fail if it is ever imported.
                with contextlib.suppress(SyntaxError, ValueError):
                    if path.endswith(".py") and key not in compiled:
                        source = members.read(info)
                        compiled[key] = Member(path, source, compile(source, "<payload>/" + path, "exec", dont_inherit=True))
                if key in compiled:
                    self.members[path[:-3].replace("/__init__", "").replace("/", ".")] = compiled[key]

    def libraries(self) -> list[str]:
        """Return the inert libraries that its members name, unless one of those may bring a copy of its own."""
        members = [member for name, member in self.members.items() if name not in sys.modules]
        if any(b"sys.path" in member.source for member in members):
            return []
        return [name for member in members for name in member.code.co_names if name.partition(".")[0] in INERT]

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if name not in self.members:
            return None
        origin = os.path.join(self.archive, self.members[name].path)
        spec = importlib.machinery.ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]
        spec.has_location = True
        if origin.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(origin)]
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        exec(self.get_code(module.__name__), vars(module))

    def member(self, name: str) -> Member:
        # Before Python 3.12 a traceback asks for the source of "__main__", and can stand only an ImportError.
        if name not in self.members:
            raise ImportError(f"{name} is not in the module's archive", name=name)
        return self.members[name]

    def get_code(self, name: str) -> types.CodeType:
        return self.member(name).code

    def get_source(self, name: str) -> str:
        return self.member(name).source.decode(errors="replace")

    def get_data(self, path: str) -> bytes:
        with zipfile.ZipFile(self.archive) as members, contextlib.suppress(KeyError):
            return members.read(os.path.relpath(path, self.archive))
        raise FileNotFoundError(path)


class Server:
    def __init__(self) -> None:
        self.compiled: dict[tuple[str, int, int], Member] = {}
        self.payloads: dict[str, Payload] = {}
        self.preloaded: dict[str, types.CodeType] = {}

    def prepare(self, request: dict[str, Any]) -> Payload:
        """Do, before the fork, all that later tasks can share."""
        is_new = request["sha1"] not in self.payloads
        if is_new:
            self.payloads[request["sha1"]] = Payload(request["archive"], self.compiled)
        payload = self.payloads[request["sha1"]]
        payload.archive = request["archive"]
        if not self.preloaded:
            sys.meta_path.insert(0, payload)
            for name in [PRELOADED, *(name for name in payload.members if name.startswith(DIALECTS))]:
                preload(name)
            del sys.meta_path[0]
            self.preloaded = {name: payload.get_code(name) for name in payload.members if name in sys.modules}
        for name in request["preload"] + (payload.libraries() if is_new else []):
            preload(name)
        for pattern, flags in request["patterns"]:
            with quietly():
                re.compile(pattern, flags)
        gc.freeze()
        return payload

    def adopt(self, payload: Payload) -> None:
        """Make what was preloaded part of this task's payload, or drop it if the payload has another version."""
        same = all(payload.get_code(name) is code for name, code in self.preloaded.items() if name in payload.members)
        for name in self.preloaded:
            if not same:
                del sys.modules[name]
            elif name in payload.members and payload.members[name].path.endswith("/__init__.py"):
                spec: Any = payload.find_spec(name)
                vars(sys.modules[name]).update(__path__=spec.submodule_search_locations, __file__=spec.origin, __spec__=spec)
        sys.meta_path.insert(0, payload)
        sys.path.insert(0, payload.archive)
        importlib.invalidate_caches()
        # Or the search for any other package would read the archive's index anew.
        sys.path_importer_cache[payload.archive] = None

    def serve(self) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        with socket.socket(fileno=3) as control:
            while True:
                _, rights, _, _ = control.recvmsg(1, socket.CMSG_SPACE(12))
                if not rights:
                    return
                link, stdout, stderr = array.array("i", rights[0][2])
                with open(link, "rb", closefd=False) as lines:
                    line = lines.readline()
                if line.endswith(b"\n"):
                    request = json.loads(line)
                    payload = self.prepare(request)
                    if os.fork() == 0:
                        break
                for fd in (link, stdout, stderr):
                    os.close(fd)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        os.set_inheritable(link, False)
        tell(link, os.getpid())
        for source, target in ((stdout, 1), (stderr, 2)):
            os.dup2(source, target)
            os.close(source)
        self.adopt(payload)
        gc.enable()
        before, known, pid = set(sys.modules), patterns(), os.getpid()
        code = run(request)
        news = {"code": code, "patterns": list(patterns() - known), **learnt(before)}
        try:
            tidy(before)
            if os.getpid() == pid:  # and not a daemon that the module has forked
                tell(link, news)
        finally:
            os._exit(code)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Leave a failure for the task to report, when its fork tries again."""
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def preload(name: str) -> None:
    with quietly():
        importlib.import_module(name)


def patterns() -> set[tuple[str, int]]:
    """Return the regular expressions that re has compiled, which can be a third of a short task."""
    return {key[1:] for key in list(getattr(re, "_cache", ())) if key[0] is str and len(key[1]) < 4096 and not key[2] & re.DEBUG.value}


def tell(link: int, news: object) -> None:
    with contextlib.suppress(OSError), open(link, "w", closefd=False) as out:
        print(json.dumps(news), file=out)


def file_of(name: str) -> str:
    return getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""


def shareable(name: str) -> bool:
    """Tell whether a module that a task has imported can be imported once for all the later ones."""
    path = file_of(name)
    if name.partition(".")[0] in INERT:
        return path.startswith(tuple(SEARCHED))  # and not a copy that the module has put on its own path
    return path.startswith(STDLIB) and "-packages" not in path


def run(request: dict[str, Any]) -> int:
    """Run the module, and return its exit status."""
    try:
        os.chdir(request["dir"])
        if request["open_files"]:
            with contextlib.suppress(ValueError, OSError):
                hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(request["open_files"], hard) if hard >= 0 else request["open_files"], hard))
        sys.argv = [os.path.join(os.path.dirname(request["archive"]), "AnsiballZ_" + request["fqn"].rpartition(".")[2] + ".py")]
        importlib.import_module(PRELOADED).run_module(
            json_params=request["params"].encode(),
            profile=request["profile"],
            module_fqn=request["fqn"],
            modlib_path=request["archive"],
            extensions={},
        )
    except SystemExit as end:
        if end.code is None or isinstance(end.code, int):
            return end.code or 0
        print(end.code, file=sys.stderr)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    else:
        return 0
    return 1


def learnt(before: set[str]) -> dict[str, list[str]]:
    """Return what the task has imported that later ones can share, and the places on which that depends."""
    imported = [name for name in list(sys.modules) if name not in before and shareable(name)]
    libraries = [os.path.dirname(file_of(name)) for name in INERT if name in sys.modules]
    return {"preload": imported, "watched": [sys.executable, site.getusersitepackages(), *site.getsitepackages(), *SEARCHED, *libraries]}


def flush_files() -> None:
    for made in [sys.__stdout__, sys.__stderr__, *gc.get_objects()]:  # which leaves out what is frozen
        if issubclass(type(made), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with contextlib.suppress(OSError, ValueError):
                made.flush()


def tidy(before: set[str]) -> None:
    """Do what Python does as it ends, but for taking apart what was there before the fork, which costs as much as a short task."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    flush_files()
    for name in set(sys.modules) - before:
        del sys.modules[name]
    gc.collect()


SEARCHED = list(sys.path)
Server().serve()
