"""The conversation with muster: lines of JSON, in which what JSON has no form for is tagged."""

from __future__ import annotations

import base64
import contextlib
import datetime
import json
import socket
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

from ansible._internal._templating._utils import Omit
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.parsing.vault import EncryptedString
from ansible.template import is_trusted_as_template, trust_as_template

TAG = "\0"


class Refusal(BaseException):
    """A plugin has done what the bridge cannot honour. muster has been told, so to catch this is of no use."""


def refuse(deed: str) -> NoReturn:
    """Stop the run, and name the plugin that is at work."""
    with contextlib.suppress(AnsibleError):
        Link.current.ask("refuse", deed=deed)
    raise Refusal


class Link:
    current: Link
    plugin = ""

    def __init__(self, connection: socket.socket) -> None:
        self._stream, self._stream_descriptor = connection.makefile("rwb"), connection.fileno()
        Link.current = self

    def fileno(self) -> int:
        return self._stream_descriptor

    def send(self, **message: object) -> None:
        self._stream.write(json.dumps(encode(message)).encode() + b"\n")
        self._stream.flush()

    def receive(self) -> dict[str, Any] | None:
        line = self._stream.readline()
        return json.loads(line, object_hook=self._decode) if line else None

    def ask(self, question: str, **details: object) -> Any:
        """Have muster do something in the middle of a request."""
        self.send(ask=question, plugin=self.plugin, **details)
        reply = self.receive()
        if reply is None:
            raise SystemExit
        if "error" in reply:
            raise (AnsibleConnectionFailure if reply["unreachable"] else AnsibleError)(reply["error"])
        return reply["value"]

    def _decode(self, fields: dict[str, Any]) -> object:
        kind, content = fields.get(TAG), fields.get("is")
        if kind is None or content is None:
            return fields
        if kind == "view":
            return View(self, content)
        return DECODERS[kind](content)


DECODERS: dict[str, Any] = {
    "trusted": trust_as_template,
    "vaulted": lambda text: EncryptedString(ciphertext=text),
    "bytes": base64.b64decode,
    "omit": lambda _: Omit,
    "tuple": tuple,
    "pairs": dict,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}


class Encoded(dict[str, object]):
    """What has been through encode already."""


def tagged(kind: str, content: object) -> object:
    return Encoded({TAG: kind, "is": content})


def fingerprint(thing: object) -> str:
    """Return text that changes when anything inside a value does."""
    try:
        return json.dumps(encode(thing, sealed=True))
    except AnsibleError:
        return str(id(thing))


def encode(thing: object, sealed: bool = False) -> object:
    """Return what can be written as JSON. A vault stays closed if it is to be sealed."""
    if isinstance(thing, Encoded):
        return thing
    if thing is Omit:
        return tagged("omit", True)
    if sealed and isinstance(thing, View):
        raise AnsibleError("A view of variables cannot be kept.")
    if isinstance(thing, str):
        return tagged("trusted", str(thing)) if is_trusted_as_template(thing) else thing
    if thing is None or isinstance(thing, (bool, int, float)):
        return thing
    if isinstance(thing, (bytes, bytearray)):
        return tagged("bytes", base64.b64encode(thing).decode())
    if isinstance(thing, datetime.date):
        return tagged("datetime" if isinstance(thing, datetime.datetime) else "date", thing.isoformat())
    if isinstance(thing, Mapping):
        if all(isinstance(key, str) and key != TAG for key in thing):
            return {key: encode(item, sealed) for key, item in thing.items()}
        return tagged("pairs", [[encode(key), encode(item, sealed)] for key, item in thing.items()])
    if isinstance(thing, tuple):
        return tagged("tuple", [encode(item, sealed) for item in thing])
    if isinstance(thing, EncryptedString):
        return tagged("vaulted", thing._ciphertext) if sealed else str(thing)
    if isinstance(thing, Iterable):
        return [encode(item, sealed) for item in thing]
    raise AnsibleError(f"The plugin returned a {type(thing).__name__}, which cannot be kept in a variable.")


class View(Mapping[str, Any]):
    """Variables, such as hostvars, that stay in muster until they are read."""

    def __init__(self, link: Link, handle: int) -> None:
        self._link, self._handle = link, handle

    def __getitem__(self, name: str) -> Any:
        if found := self._link.ask("variable", view=self._handle, name=name):
            return found[0]
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._link.ask("names", view=self._handle))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getattr__(self, name: str) -> object:
        if name in ("_inventory", "_variable_manager", "_loader", "_vars", "raw_get", "set_inventory", "set_variable_manager"):
            refuse(f"asked for hostvars.{name}")
        raise AttributeError(name)

    def __deepcopy__(self, memo: object) -> View:
        return self

    def copy(self) -> dict[str, Any]:
        """Return all of them in one exchange."""
        whole: dict[str, Any] = self._link.ask("all", view=self._handle)
        return whole
