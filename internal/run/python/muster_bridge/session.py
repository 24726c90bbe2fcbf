"""What ansible-core's plugins expect to find around them, backed by muster."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ansible import context
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecretsContext, is_encrypted
from ansible.plugins.loader import add_all_plugin_dirs, module_loader
from ansible.template import Templar
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display

from .link import Link
from .process import Process, export
from .run import Run


def told(summary: Any) -> str:
    """Return the message of an error or a warning, with those of its causes."""
    event, messages = summary.event, []
    while event:
        messages.append(event.msg)
        event = event.chain and event.chain.event
    return ": ".join(messages)


class Session:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.callbacks: Any = None
        # What the worker does, once this request is answered, in the place of taking more.
        self.afterwards: Callable[[], None] | None = None
        self._dirs = 0
        self._playbook_dirs: list[str] = []
        self._lend_vault()
        self.loader = DataLoader()
        self.loader.set_vault_secrets([("default", None)])  # it refuses to try without any
        self.run = Run(link, self.loader)
        self.process = Process()
        self._informed = False
        self._exports: dict[str, str | None] = {}
        display = Display()
        display._warning = lambda summary: self._warn(summary, deprecated=False)
        display._deprecated = lambda summary: self._warn(summary, deprecated=True)

    def _lend_vault(self) -> None:
        """Have muster open vaults, so that no password comes here."""

        def decrypt(_: object, vaulttext: bytes | str, *args: object, **kwargs: object) -> bytes:
            data = vaulttext.encode() if isinstance(vaulttext, str) else bytes(vaulttext)
            return self.link.ask("decrypt", data=data) if is_encrypted(data) else data

        VaultLib.decrypt = decrypt
        VaultSecretsContext.initialize(VaultSecretsContext([]))

    def _warn(self, summary: Any, deprecated: bool) -> None:
        self.link.ask("warn", msg=told(summary), hint=summary.event.help_text or "", deprecated=deprecated)

    def update(self, dirs: list[str], playbook_dirs: list[str], verbosity: int, exports: dict[str, str | None], version: int) -> None:
        """Catch up with the run. The lists of folders only grow."""
        if not self._informed:
            given = self.link.ask("arguments")
            context.CLIARGS, sys.argv = CLIArgs(given["options"]), given["argv"]
            self.process, self._informed = Process(), True
        if exports != self._exports:
            export(exports)
            self.process.exported()
        self._exports, self.run.version = exports, version
        Display().verbosity = verbosity
        if playbook_dirs != self._playbook_dirs:
            AnsibleCollectionConfig.playbook_paths = self._playbook_dirs = playbook_dirs
        for path in dirs[self._dirs :]:
            add_all_plugin_dirs(path)
        self._dirs = len(dirs)
        for path in context.CLIARGS.get("module_path") or ():
            module_loader.add_directory(path)  # which takes each only once

    def settle(self, thorough: bool = False) -> None:
        """Hand muster what a plugin has changed so far."""
        self.run.send(everything=thorough)
        self.process.check(thorough)
        if changes := self.process.exported():
            self.link.ask("export", changes=changes)

    @contextmanager
    def task(self, exports: dict[str, str | None]) -> Iterator[None]:
        """Give a plugin the environment of its task. Ansible forks for each, so the next sees nothing of it."""
        self.process.exported()  # what the plugin's module has set while it loaded is for all its calls
        before = dict(os.environ)
        export(exports)
        self.process.exported()
        try:
            yield
            self.settle()
        finally:
            if os.environ != before:
                export(dict.fromkeys(os.environ) | before)
            self.process.exported()

    def templar(self, variables: dict[str, Any]) -> Templar:
        self.loader.set_basedir(variables.get("playbook_dir") or ".")
        return Templar(loader=self.loader, variables=variables)
