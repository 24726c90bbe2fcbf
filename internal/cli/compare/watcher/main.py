"""Runs ansible-playbook for muster compare, and tells muster what it does.

Descriptor 3 brings the request and the operator's answers, and descriptor 4 takes the reports: one JSON object a line.
Nothing comes through descriptor 5 but its end, which ends every process of the run.
"""

from __future__ import annotations

import importlib
import multiprocessing
import sys
from pathlib import Path

from muster_link import Link


def main() -> None:
    link = Link()
    request = link.receive()
    sys.argv = ["ansible-playbook", *request["arguments"]]
    try:
        version = importlib.import_module("ansible.release").__version__
    except ImportError as error:
        link.send(unusable=str(error))
        return
    if tuple(int(part) for part in version.split(".")[:2]) < (2, 19):
        link.send(unusable=f"it has ansible-core {version}")
        return
    link.send(version=version)

    # Ansible's processes talk through a socket, whose folder a signal leaves behind. muster removes this one. Setting
    # TMPDIR would do that too, but templates and modules would see it.
    vars(multiprocessing.current_process())["_config"]["tempdir"] = str(Path(__file__).parent)

    # The command sets up the locale and the settings as it is imported, so it goes before the rest of Ansible.
    command = importlib.import_module("ansible.cli.playbook")
    importlib.import_module("muster_marks").install(link)
    importlib.import_module("muster_callback").install(link)
    importlib.import_module("muster_isolation").install(link, request)
    command.main()


main()
