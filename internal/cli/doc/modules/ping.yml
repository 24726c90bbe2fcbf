example: |
  - name: Check that modules can run on the host
    ansible.builtin.ping:
returns:
  ping:
    description: The value of data, which is pong by default.
    type: str
    returned: always
