"""The local connection, but each pipelined module runs in a fork of one Python that has done its imports already.

The action plugins and the modules are Ansible's own. Run as a program, this file is that Python.
"""

import atexit
import gc
import importlib
import os
import pickle
import re
import subprocess
import sys
import tempfile

DOCUMENTATION = """
name: warm
short_description: run modules in forks of a warm Python
description: The local connection with a cheaper start for modules.
extends_documentation_fragment: [connection_pipelining]
"""


def preload(payload):
    """Imports what the payload's module does. A collection that is not on the path comes from the payload."""
    name = re.search(rb"module_fqn=.([\w.]+)", payload[payload.rindex(b"_ansiballz_main(") :])[1].decode()
    if name in preloaded:
        return
    preloaded.add(name)
    before = set(sys.modules)
    try:
        importlib.import_module(name)
        del sys.modules[name]
    except ImportError:
        for partial in set(sys.modules) - before:
            del sys.modules[partial]
    gc.freeze()


def run(payload):
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = os.fork()
        if child == 0:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(stdout.fileno(), 1)
            os.dup2(stderr.fileno(), 2)
            status = 0
            try:
                exec(payload, {"__name__": "__main__"})
            except SystemExit as end:
                status = end.code or 0
            finally:
                atexit._run_exitfuncs()
                sys.stdout.flush()
                os._exit(status)
        status = os.WEXITSTATUS(os.waitpid(child, 0)[1])
        stdout.seek(0)
        stderr.seek(0)
        return status, stdout.read(), stderr.read()


if __name__ == "__main__":
    preloaded = set()
    for common in ("zipfile", "base64", "runpy", "resource", "_strptime", "ansible.module_utils._internal._ansiballz._loader"):
        importlib.import_module(common)
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        preload(request)
        pickle.dump(run(request), sys.stdout.buffer)
        sys.stdout.flush()
else:
    from ansible.plugins.connection import local

    class Connection(local.Connection):
        server = None

        def exec_command(self, cmd, in_data=None, sudoable=True):
            if not in_data:
                return super().exec_command(cmd, in_data, sudoable)
            if not Connection.server:
                Connection.server = subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            pickle.dump(bytes(in_data), Connection.server.stdin)
            Connection.server.stdin.flush()
            return pickle.load(Connection.server.stdout)
