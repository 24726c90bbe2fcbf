"""A worker's loop, and the state that its requests share."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from ansible._internal._templating._lazy_containers import register_known_types
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.loader import init_plugin_loader

from . import actions, caches, callbacks, carriers, connections, inventory, modules, slow, templates
from .link import Link, Refusal, View
from .session import Session
from .unshared import guard

REQUESTS: dict[str, Callable[..., object]] = {
    "resolve": modules.resolve,
    "group": modules.group,
    "build": modules.build,
    "has": templates.has,
    "call": templates.call,
    "action": actions.run,
    "slow": slow.run,
    "reset": slow.reset,
    "hang_up": slow.hang_up,
    "describe": connections.describe,
    "escalation": connections.escalation,
    "close_sockets": connections.close_sockets,
    "carrier": carriers.carrier,
    "cache": caches.serve,
    "inventory": inventory.parse,
    "vars": inventory.entity_vars,
    "callbacks": callbacks.load,
    "event": callbacks.emit,
}

init_plugin_loader()
register_known_types(View)


def work(connection: socket.socket) -> None:
    link = Link(connection)
    session = Session(link)
    guard()
    link.send(pid=os.getpid())
    while not session.afterwards and (request := link.receive()):
        try:
            session.update(**request.pop("context"))
            try:
                answer = REQUESTS[request.pop("do")](session, **request)
            finally:
                session.settle()
            sys.stdout.flush()
            link.send(value=answer)
        except (Exception, SystemExit, Refusal) as error:
            link.send(error=story(error), unreachable=isinstance(error, AnsibleConnectionFailure))
        finally:
            session.loader.cleanup_all_tmp_files()
    if session.afterwards:
        session.afterwards()


def story(error: Any) -> str:
    """Say what went wrong, without the frame that muster puts around it anyway."""
    while type(error).__name__ == "AnsibleTemplatePluginRuntimeError" and error.__cause__:
        error = error.__cause__
    if isinstance(error, SystemExit):
        return f"it called exit({error.code!r})"
    if isinstance(error, (AttributeError, ImportError)) and not isinstance(error, AnsibleError):
        return f"{error} (the plugin may need a part of Ansible that muster's bridge does not offer)"
    return repr(error) if isinstance(error, KeyError) or not str(error) else str(error)
