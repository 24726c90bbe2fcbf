example: |
  - name: Install a package in an environment of its own
    ansible.builtin.pip:
      name: hello==1.0
      virtualenv: "{{ dir }}/venv"
      virtualenv_command: python3 -m venv
also_returns:
  from: _output
  returned: if pip ran
returns:
  ansible_facts:
    description: Holds discovered_interpreter_python.
    type: dict
    returned: if no interpreter is named, and the fact is not known yet
  cmd:
    description: The command.
    type: list
    returned: if pip ran
  name:
    description: As the task gave it, or null.
    type: list
    returned: if pip ran
  version:
    description: As the task gave it, or null.
    type: str
    returned: if pip ran
  state:
    description: As the task gave it.
    type: str
    returned: if pip ran
  requirements:
    description: As the task gave it, or null.
    type: str
    returned: if pip ran
  virtualenv:
    description: As the task gave it, or null.
    type: str
    returned: if pip ran
