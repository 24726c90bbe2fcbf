"""Filters, tests and lookups. Each is called from an expression, so that it finds all that it would in Ansible."""

from __future__ import annotations

from typing import Any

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


def call(
    session: Session, kind: str, name: str, args: list[Any], kwargs: dict[str, Any], variables: View, exports: dict[str, Any]
) -> object:
    if not has(session, kind, name):
        raise AnsibleError(f"There is no {kind} named {name!r}.")
    expression = trust_as_template(EXPRESSIONS[kind].format(name))
    needs_variables = kind == "lookup" or takes_context(plugin_of(kind, name))
    if kind == "lookup":
        lookup_loader.get(name, class_only=True)
    templar = session.templar(variables.copy() if needs_variables else {})
    with session.task(exports):
        return templar.evaluate_expression(expression, local_variables={"_args": args, "_kwargs": kwargs})
