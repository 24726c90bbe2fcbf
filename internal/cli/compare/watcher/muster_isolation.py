"""Keeps Ansible from asking for what muster has asked already, and from writing to its caches."""

from __future__ import annotations

import sys
import time
import types
from typing import Any

import muster_marks as marks
from ansible.cli import CLI
from ansible.parsing.vault import VaultSecret, VaultSecretsContext
from ansible.plugins.loader import cache_loader
from ansible.plugins.strategy import Debugger
from ansible.utils.display import Display
from muster_link import Link, around


class Overlay:
    """A cache that reads through to the user's, and keeps its own changes in memory."""

    def __init__(self, cache: Any) -> None:
        self._cache, self._flushed = cache, False
        self._own: dict[str, Any] = {}  # None for what was deleted

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def get(self, key: str) -> Any:
        if key not in self._own and not self._flushed:
            return self._cache.get(key)
        if self._own.get(key) is None:
            raise KeyError(key)
        return self._own[key]

    def contains(self, key: str) -> bool:
        return self._own[key] is not None if key in self._own else not self._flushed and self._cache.contains(key)

    def keys(self) -> list[str]:
        return [key for key in {*self._cache.keys(), *self._own} if self.contains(key)]

    def set(self, key: str, value: Any) -> None:
        self._own[key] = value

    def delete(self, key: str) -> None:
        self._own[key] = None

    def flush(self) -> None:
        self._own, self._flushed = {}, True


def _give_passwords(request: Any) -> None:
    def vault_secrets(*args: Any, **kwargs: Any) -> Any:
        found = [(label, VaultSecret(password.encode(errors="surrogateescape"))) for label, password in request["vault"]]
        VaultSecretsContext.initialize(VaultSecretsContext(found))
        return found

    CLI.setup_vault_secrets = staticmethod(vault_secrets)
    CLI.ask_passwords = staticmethod(lambda: (request["password"] or None, request["become_password"] or None))
    marks.secrets.update(filter(None, (request["password"], request["become_password"])))


def _relay_prompts(link: Link, interactive: bool) -> None:
    def ask(question: str, private: bool = False) -> str:
        link.send(ask=question, private=private)
        answer: str = link.receive()
        if private and answer:
            marks.secrets.add(answer)
        return answer

    Display.prompt = staticmethod(ask)

    @around(Display, "do_var_prompt")
    def prompt_for_variable(original: Any, display: Any, name: str, private: bool = True, *args: Any, **kwargs: Any) -> Any:
        marks.hand_on([marks.SECRET] if private else [], [name])
        stdin = sys.__stdin__
        vars(sys)["__stdin__"] = types.SimpleNamespace(isatty=lambda: interactive)
        try:
            return original(display, name, private, *args, **kwargs)
        finally:
            vars(sys)["__stdin__"] = stdin

    @around(Display, "prompt_until")
    def pause(original: Any, display: Any, question: str, private: bool = False, seconds: int | None = None, **kwargs: Any) -> Any:
        if link.in_worker() or not interactive:
            return original(display, question, private=private, seconds=seconds, **kwargs)
        if seconds is not None:
            time.sleep(seconds)
            return b""
        return ask(question + "\n", private).encode(errors="surrogateescape")


def install(link: Link, request: Any) -> None:
    _give_passwords(request)
    _relay_prompts(link, request["interactive"])
    Debugger.cmdloop = lambda debugger: debugger.do_continue("")

    @around(cache_loader, "get")
    def open_cache(original: Any, *args: Any, **kwargs: Any) -> Any:
        cache = original(*args, **kwargs)
        return cache if cache is None or kwargs.get("class_only") else Overlay(cache)
