"""Cache plugins, as the store of facts."""

from __future__ import annotations

import functools
from typing import Any

from ansible.plugins.loader import cache_loader

from .session import Session


@functools.lru_cache(maxsize=None)
def opened(name: str) -> Any:
    return cache_loader.get(name)


def serve(session: Session, name: str, verb: str, host: str = "", facts: dict[str, Any] | None = None) -> object:
    session.link.plugin = f"cache {name}"
    cache = opened(name)
    try:
        if verb == "read":
            return cache.get(host)
        if verb == "remove":
            cache.delete(host)
    except KeyError:
        pass
    if verb == "store":
        cache.set(host, facts)
    return None
