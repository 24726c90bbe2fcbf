"""Filters, tests and lookups. Each is called from an expression, so that it finds all that it would in Ansible."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable
from typing import Any

from ansible._internal._templating._jinja_common import JinjaCallContext, UndefinedMarker
from ansible._internal._templating._utils import Omit
from ansible.errors import AnsibleError
from ansible.plugins.loader import filter_loader, lookup_loader, test_loader
from ansible.template import trust_as_template

from .link import View
from .session import Session

EXPRESSIONS = {
    "filter": "_args[0] | {}(*_args[1:], **_kwargs)",
    "test": "_args[0] is {}(*_args[1:], **_kwargs)",
    "lookup": "query('{}', *_args, **_kwargs)",
}
OMITTED = secrets.token_hex()
UNREADABLE = re.compile(r"an argument has an undefined part, number \d+")


def has(session: Session, kind: str, name: str) -> bool:
    if not all(part.isidentifier() for part in name.replace("-", "_").split(".")):
        return False
    session.link.plugin = f"{kind} {name}"
    try:
        return bool(lookup_loader.has_plugin(name)) if kind == "lookup" else plugin_of(kind, name) is not None
    except KeyError:
        return False
    finally:
        session.process.exported()  # Ansible loads it in the fork of a task, so it is for the plugin alone


def plugin_of(kind: str, name: str) -> Any:
    return (filter_loader if kind == "filter" else test_loader).get(name)


def takes_context(plugin: Any) -> bool:
    return getattr(getattr(plugin.j2_function, "jinja_pass_arg", None), "name", "") == "context"


def map_leaves(thing: object, change: Callable[[object], object]) -> object:
    if isinstance(thing, dict):
        return {key: map_leaves(item, change) for key, item in thing.items()}
    return [map_leaves(item, change) for item in thing] if isinstance(thing, (list, tuple)) else change(thing)


def disguise(result: object) -> object:
    """Hide what is omitted or undefined from the end of Ansible's expression, since muster's own has not ended yet."""

    def as_text(leaf: object) -> object:
        if isinstance(leaf, UndefinedMarker) and (found := UNREADABLE.search(leaf._undefined_message)):
            return found[0]  # by which muster knows it again
        return OMITTED if leaf is Omit else leaf

    with JinjaCallContext(accept_lazy_markers=True):
        return map_leaves(result, as_text)


def call(
    session: Session, kind: str, name: str, args: list[Any], kwargs: dict[str, Any], variables: View, exports: dict[str, Any]
) -> object:
    if not has(session, kind, name):
        raise AnsibleError(f"There is no {kind} named {name!r}.")
    expression = trust_as_template(f"_disguise([{EXPRESSIONS[kind].format(name)}])[0]")
    needs_variables = kind == "lookup" or takes_context(plugin_of(kind, name))
    if kind == "lookup":
        lookup_loader.get(name, class_only=True)
    templar = session.templar(variables.copy() if needs_variables else {})
    with session.task(exports):
        result = templar.evaluate_expression(expression, local_variables={"_args": args, "_kwargs": kwargs, "_disguise": disguise})
    return map_leaves(result, lambda leaf: Omit if isinstance(leaf, str) and leaf == OMITTED else leaf)
