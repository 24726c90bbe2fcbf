"""The conversation with muster: lines of JSON, in which what JSON has no form for is tagged."""

from __future__ import annotations

import base64
import datetime
import json
import socket
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.parsing.vault import EncryptedString
from ansible.template import is_trusted_as_template, trust_as_template

TAG = "\0"


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")

    def send(self, **message: object) -> None:
        self._stream.write(json.dumps(encode(message)).encode() + b"\n")
        self._stream.flush()

    def receive(self) -> dict[str, Any] | None:
        line = self._stream.readline()
        return json.loads(line, object_hook=self._decode) if line else None

    def ask(self, question: str, **details: object) -> Any:
        """Have muster do something in the middle of a request."""
        self.send(ask=question, **details)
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
    "tuple": tuple,
    "pairs": dict,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}


def encode(thing: object) -> object:
    def tagged(kind: str, content: object) -> object:
        return {TAG: kind, "is": content}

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
            return {key: encode(item) for key, item in thing.items()}
        return tagged("pairs", [[encode(key), encode(item)] for key, item in thing.items()])
    if isinstance(thing, tuple):
        return tagged("tuple", [encode(item) for item in thing])
    if isinstance(thing, EncryptedString):
        return str(thing)
    if isinstance(thing, Iterable):
        return [encode(item) for item in thing]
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

    def __deepcopy__(self, memo: object) -> View:
        return self

    def copy(self) -> dict[str, Any]:
        """Return all of them in one exchange."""
        whole: dict[str, Any] = self._link.ask("all", view=self._handle)
        return whole
