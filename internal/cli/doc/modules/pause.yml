example: |
  - name: Give the load balancer a moment
    ansible.builtin.pause:
      seconds: 1
returns:
  user_input:
    description: What the operator typed, or nothing.
    type: str
    returned: always
  start:
    description: When the pause began.
    type: str
    returned: always
  stop:
    description: When it ended.
    type: str
    returned: always
  delta:
    description: The whole seconds between the two.
    type: int
    returned: always
  stdout:
    description: A sentence that says how long it lasted.
    type: str
    returned: always
  stderr:
    description: Empty.
    type: str
    returned: always
  rc:
    description: "0."
    type: int
    returned: always
  echo:
    description: The parameter's value.
    type: bool
    returned: always
