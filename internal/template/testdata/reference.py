"""Evaluates templates with real Ansible: a JSON request on stdin, and a JSON list of outcomes on stdout."""

import json
import sys

from ansible.errors import AnsibleUndefinedVariable
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar, trust_as_template


def trust(value: object) -> object:
    """Mark every string as written by the user."""
    if isinstance(value, dict):
        return {key: trust(item) for key, item in value.items()}
    if isinstance(value, list):
        return [trust(item) for item in value]
    return trust_as_template(value) if isinstance(value, str) else value


def outcome(text: str, variables: object) -> str:
    """Evaluate one case, and write its result as the files of cases do."""
    templar = Templar(loader=DataLoader(), variables=trust(variables))
    try:
        if text.startswith("when: "):
            return repr(templar.evaluate_conditional(trust(text.removeprefix("when: "))))
        return repr(templar.template(trust(text)))
    except AnsibleUndefinedVariable as error:
        return f"undefined: {error}"
    except Exception as error:  # noqa: BLE001 - any failure is an outcome
        return f"error: {error}"


def main() -> None:
    """Answer the request."""
    init_plugin_loader()
    request = json.load(sys.stdin)
    json.dump([outcome(text, request["vars"]) for text in request["templates"]], sys.stdout)


if __name__ == "__main__":
    main()
