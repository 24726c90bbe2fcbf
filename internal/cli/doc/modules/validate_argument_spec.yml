example: |
  - name: Check the variables that the next tasks need
    ansible.builtin.validate_argument_spec:
      argument_spec:
        http_port: {type: int, required: true}
        tier: {type: str, choices: [test, live]}
    vars:
      http_port: 8080
returns:
  msg:
    description: That the check passed, or all that is wrong.
    type: str
    returned: always
  validate_args_context:
    description: As the task gave it, or empty.
    type: dict
    returned: always
  argument_errors:
    description: A message for each mistake.
    type: list
    returned: on failure
  argument_spec_data:
    description: The description that was checked against.
    type: dict
    returned: on failure
