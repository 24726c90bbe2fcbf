"""Filters, tests and lookups. Each is called from an expression, so that it finds all that it would in Ansible."""

from __future__ import annotations

import secrets
from typing import Any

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


def holds_omit(thing: object) -> bool:
    inside = thing.values() if isinstance(thing, dict) else thing if isinstance(thing, (list, tuple)) else ()
    return thing is Omit or any(map(holds_omit, inside))


def replaced(thing: object, old: object, new: object) -> object:
    if isinstance(thing, dict):
        return {key: replaced(item, old, new) for key, item in thing.items()}
    if isinstance(thing, (list, tuple)):
        return [replaced(item, old, new) for item in thing]
    return new if thing is old or isinstance(thing, str) and thing == old else thing


def call(
    session: Session, kind: str, name: str, args: list[Any], kwargs: dict[str, Any], variables: View, exports: dict[str, Any]
) -> object:
    if not has(session, kind, name):
        raise AnsibleError(f"There is no {kind} named {name!r}.")
    expression = EXPRESSIONS[kind].format(name)
    needs_variables = kind == "lookup" or takes_context(plugin_of(kind, name))
    if kind == "lookup":
        lookup_loader.get(name, class_only=True)
    templar = session.templar(variables.copy() if needs_variables else {})
    with session.task(exports):
        local: dict[str, Any] = {"_args": args, "_kwargs": kwargs}
        if not holds_omit([args, kwargs]):
            return templar.evaluate_expression(trust_as_template(expression), local_variables=local)
        # The end of an expression drops what is omitted, and muster's own expression has not ended yet.
        token = secrets.token_hex()
        local["_disguise"] = lambda result: replaced(result, Omit, token)
        return replaced(templar.evaluate_expression(trust_as_template(f"_disguise({expression})"), local_variables=local), token, Omit)
