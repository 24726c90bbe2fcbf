example: |
  - name: Check that modules can run on the host
    ansible.builtin.ping:
returns:
  ping:
    description: The value of data, which is pong by default.
    type: str
    returned: always
  ansible_facts:
    description: Holds discovered_interpreter_python.
    type: dict
    returned: if no interpreter is named, and the fact is not known yet
