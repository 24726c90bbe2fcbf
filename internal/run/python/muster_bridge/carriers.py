"""Getting a stream for the helper out of a connection plugin, which by itself only runs one command at a time."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import secrets
import select
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from ansible.utils.display import Display

from . import kubectl, programs
from .connections import Executor
from .proxies import ProxyTask
from .session import Session

# The command that muster starts in the place of ssh: it hands its three streams to a relay, and ends as that says.
CLIENT = """import socket, sys
relay = socket.socket(socket.AF_UNIX)
relay.connect(sys.argv[1])
socket.send_fds(relay, [b"."], [0, 1, 2])
sys.exit((relay.recv(1) or b"\\xff")[0])
"""
UNREACHABLE = 255


def carrier(session: Session, login: dict[str, Any], variables: dict[str, Any], shell: str) -> dict[str, object] | None:
    """Return a command whose input and output reach a shell on the host, or None."""
    session.link.plugin = f"connection {login['keywords']['connection']}"
    connection = Executor(session, ProxyTask(), login, variables).connect()
    if not hasattr(connection, "_connect_uncached"):
        try:
            return command_of(connection, shell)
        finally:
            del connection
            gc.collect()  # which removes the files that it has made for the command
    folder = tempfile.TemporaryDirectory(prefix="muster-", dir="/tmp")  # a socket's path must be short
    listener, path = socket.socket(socket.AF_UNIX), os.path.join(folder.name, "relay")
    listener.bind(path)
    listener.listen()
    session.afterwards = lambda: relay(session, folder, listener, connection, shell)
    return {"argv": [sys.executable, "-I", "-S", "-c", CLIENT, path], "env": [], "relays": True}


class Started(BaseException):
    """A plugin was about to start the program that runs a command on its host."""


@functools.lru_cache(maxsize=None)
def temporary_files() -> list[str]:
    """Return a list that grows by each temporary file or folder which is made from now on."""
    made: list[str] = []
    sys.addaudithook(lambda event, details: made.append(details[0]) if event.startswith("tempfile.mk") else None)
    return made


def command_of(connection: Any, shell: str) -> dict[str, object] | None:
    """Learn from a plugin that starts a program for each command, as kubectl's does, how it would start a shell."""
    mark = "muster-" + secrets.token_hex(8)
    made = temporary_files()
    made.clear()

    def stop(argv: list[str], options: programs.Options) -> None:
        if options.get("shell"):
            argv = [os.fsdecode(options.get("executable") or "/bin/sh"), "-c", *argv]
        if any(mark in word for word in argv):
            raise Started(*kubectl.without_login(argv, options) or (argv, options))

    try:
        with programs.starting(stop):
            connection.exec_command(f"{shlex.quote(shell)} -s {mark}", in_data=b"exit\n", sudoable=False)
    except Started as started:
        argv, options = started.args
        given = {os.fsdecode(name): os.fsdecode(text) for name, text in (options.get("env") or {}).items()}
        if options.get("stdin") == subprocess.PIPE and not options.get("cwd") and not any(map(os.path.exists, made)):
            return {"argv": argv, "env": [f"{name}={text}" for name, text in given.items() if os.environ.get(name) != text]}
    return None


def relay(session: Session, folder: Any, listener: socket.socket, connection: Any, shell: str) -> None:
    """Log in with paramiko for each client, until muster ends the worker."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with folder, listener:
        while session.link not in select.select([listener, session.link], [], [])[0]:
            with listener.accept()[0] as client:
                if os.fork() == 0:
                    log_in(client, connection, shell)
    with contextlib.suppress(ChildProcessError):
        os.wait()  # for all of them, which may be recording a host's key


def log_in(client: socket.socket, connection: Any, shell: str) -> NoReturn:
    code = UNREACHABLE
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        stdin, stdout, stderr = socket.recv_fds(client, 1, 3)[1]
        os.dup2(stderr, 2)
        Display()._warning = Display()._deprecated = lambda _: None  # the link to muster is the parent's
        connection._connect()
        transport = connection.ssh.get_transport()
        transport.set_keepalive(5)
        channel = transport.open_session()
        channel.exec_command(shlex.quote(shell))
        pump(lambda size: os.read(stdin, size), channel.sendall, channel.shutdown_write)
        pump(client.recv, lambda _: None, channel.close)
        outputs = [pump(read, writer(to), lambda: None) for read, to in ((channel.recv, stdout), (channel.recv_stderr, stderr))]
        for output in outputs:
            output.join()
        code = channel.recv_exit_status() % 256
        connection.close()
    except Exception as error:
        os.write(2, f"{error}\n".encode(errors="replace"))
    finally:
        with contextlib.suppress(OSError):
            client.send(bytes([code]))
        os._exit(0)


def writer(descriptor: int) -> Callable[[bytes], None]:
    def write(data: bytes) -> None:
        while data:
            data = data[os.write(descriptor, data) :]

    return write


def pump(read: Callable[[int], bytes], write: Callable[[bytes], object], end: Callable[[], object]) -> threading.Thread:
    def copy() -> None:
        with contextlib.suppress(OSError, EOFError):
            try:
                while data := read(1 << 16):
                    write(data)
            finally:
                end()

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    return thread
