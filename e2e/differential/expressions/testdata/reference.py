"""Evaluates templates with real Ansible.

The first line of the input is the variables, as JSON. Each later one is a JSON list of templates, and is answered by a
line with the list of their outcomes.
"""

import contextlib
import functools
import json
import os
import resource
import sys

from ansible.errors import AnsibleUndefinedVariable
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import filter_loader, init_plugin_loader, test_loader
from ansible.template import Templar, trust_as_template

MAX_MEMORY = 600 << 20
MAX_OUTCOME = 1 << 20


def trust(value: object) -> object:
    """Mark every string as written by the user."""
    if isinstance(value, dict):
        return {key: trust(item) for key, item in value.items()}
    if isinstance(value, list):
        return [trust(item) for item in value]
    return trust_as_template(value) if isinstance(value, str) else value


def outcome(text: str, variables: object) -> str:
    """Evaluate one case, and write its result as the files of cases do."""
    templar = Templar(loader=DataLoader(), variables=variables)
    try:
        if text.startswith("when: "):
            return repr(templar.evaluate_conditional(trust(text.removeprefix("when: "))))
        return repr(templar.template(trust(text)))
    except AnsibleUndefinedVariable as error:
        return f"undefined: {error}"
    except Exception as error:  # noqa: BLE001 - any failure is an outcome
        with contextlib.suppress(Exception):  # some of Ansible's errors cannot be printed
            return f"error: {error}"
        return f"error: {type(error).__name__}"


def main() -> None:
    """Answer until the input ends."""
    # A list times a large number should end as an error, as it does in muster.
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    init_plugin_loader()
    for loader in (filter_loader, test_loader):  # each template would look its plugins up again, for a third of the time
        loader.get = functools.cache(loader.get)
    variables = trust(json.loads(sys.stdin.readline()))
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever Ansible prints must not pass for an answer
    for line in sys.stdin:
        answers.write(json.dumps([outcome(text, variables)[:MAX_OUTCOME] for text in json.loads(line)]) + "\n")
        answers.flush()


if __name__ == "__main__":
    main()
