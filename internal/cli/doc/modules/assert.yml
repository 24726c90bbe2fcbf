example: |
  - name: Check the port before anything uses it
    ansible.builtin.assert:
      that:
        - http_port is integer
        - http_port > 1024
      fail_msg: http_port must be a number above 1024
    vars:
      http_port: 8080
returns:
  msg:
    description: success_msg, or fail_msg if a condition is false.
    type: str
    returned: always
  assertion:
    description: The first condition that is false.
    type: raw
    returned: on failure
  evaluated_to:
    description: False.
    type: bool
    returned: on failure
