"""Starts the bridge from sources that arrive on standard input, as JSON, by module name."""

from __future__ import annotations

import sys

del sys.path[0]  # the working folder, which a stranger may have written to

import importlib
import importlib.machinery
import json
import types

SOURCES: dict[str, str] = {name.replace(".__init__", ""): text for name, text in json.load(sys.stdin).items()}


class Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if name not in SOURCES:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package="." not in name)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        exec(compile(SOURCES[module.__name__], f"<{module.__name__}>", "exec"), vars(module))


sys.meta_path.append(Finder())
importlib.import_module("muster_bridge.server").main()
