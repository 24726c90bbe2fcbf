"""Follows a few properties from the values that a task reads to the variables that it sets.

muster knows which of its own values are secret. Where the two sides disagree, Ansible may have read one that muster never opened.
"""

from __future__ import annotations

import re
from typing import Any, Iterable, Iterator

import yaml
from ansible._internal._templating._jinja_bits import AnsibleContext, AnsibleEnvironment
from ansible.parsing.vault import EncryptedString, VaultLib
from ansible.plugins.lookup import LookupBase
from muster_link import Link, around

SECRET = "secret"

# The marks that a template or a lookup gets for what it names. They only excuse what has other signs of being harmless too.
_NAMED = {
    "unordered": re.compile(r"\b(union|intersect|difference|symmetric_difference|fileglob)\b"),
    "random": re.compile(r"\b(random|shuffle|random_choice)\b"),
}
_SECRET_LOOKUP = re.compile(r"pass|secret|vault")

# A worker serves one task on one host, so these are that task's.
current: set[str] = set()
# A worker inherits these from the main process.
secrets: set[str] = set()
_variables: dict[str, set[str]] = {}
# What has been searched for secrets, kept so that its id stays its own.
_searched: dict[int, object] = {}


def hand_on(marks: Iterable[str], names: Iterable[str]) -> None:
    """Marks the variables that a task has set."""
    for name in names:
        _variables.setdefault(name, set()).update(marks)


def _named_in(text: str) -> list[str]:
    return [mark for mark, pattern in _NAMED.items() if pattern.search(text)]


def _holds_secret(value: object) -> bool:
    if isinstance(value, EncryptedString):
        return True
    if isinstance(value, (str, int, float)):
        return str(value) in secrets
    if not isinstance(value, (dict, list)) or id(value) in _searched:
        return False
    _searched[id(value)] = value
    # The base types' methods leave a lazy container's templates unevaluated.
    return any(map(_holds_secret, dict.values(value) if isinstance(value, dict) else list.__iter__(value)))


def _scalars(node: yaml.Node | None, seen: set[int]) -> Iterator[str]:
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode) and not node.tag.endswith((":bool", ":null")):
        yield node.value
    elif isinstance(node, (yaml.SequenceNode, yaml.MappingNode)):
        for item in node.value:
            yield from _scalars(item[1] if isinstance(item, tuple) else item, seen)


def learn(plaintext: str) -> set[str]:
    """Notes a secret, and the values in it if it is YAML, and returns the texts that are new."""
    try:
        tree = yaml.compose(plaintext, yaml.SafeLoader)
    except yaml.YAMLError:
        tree = None
    if isinstance(tree, yaml.MappingNode):
        hand_on([SECRET], (key.value for key, _ in tree.value if isinstance(key, yaml.ScalarNode)))
    new = {plaintext, *_scalars(tree, set())} - secrets - {""}
    secrets.update(new)
    return new


def install(link: Link) -> None:
    @around(VaultLib, "decrypt_and_get_vault_id")
    def decrypt(original: Any, *args: Any, **kwargs: Any) -> Any:
        opened = original(*args, **kwargs)
        new = learn(opened[0].decode(errors="surrogateescape"))
        if not link.in_worker():
            link.send(secrets=sorted(new))
        else:
            current.add(SECRET)
        return opened

    def read(original: Any, *args: Any) -> Any:
        value, name = original(*args), args[-1]
        if link.in_worker():
            current.update(_variables.get(name, ()) if isinstance(name, str) else ())
            if secrets and SECRET not in current and _holds_secret(value):
                current.add(SECRET)
        return value

    around(AnsibleContext, "resolve_or_missing")(read)
    around(AnsibleEnvironment, "getattr")(read)
    around(AnsibleEnvironment, "getitem")(read)

    @around(AnsibleEnvironment, "_parse")
    def parse(original: Any, environment: Any, source: str, *args: Any, **kwargs: Any) -> Any:
        if link.in_worker():
            current.update(_named_in(source))
        return original(environment, source, *args, **kwargs)

    @around(LookupBase, "__init__")
    def look_up(original: Any, lookup: Any, *args: Any, **kwargs: Any) -> None:
        original(lookup, *args, **kwargs)
        if not link.in_worker():
            return
        name, run = type(lookup).__module__.rpartition(".")[2], lookup.run
        if _SECRET_LOOKUP.search(name):
            current.add(SECRET)
        current.update(_named_in(name))

        def run_and_read(terms: Any, *args: Any, **kwargs: Any) -> Any:
            found = run(terms, *args, **kwargs)
            for term in terms if name == "vars" else ():
                read(lambda _: found, term)
            return found

        lookup.run = run_and_read
