example: |
  - name: Add a new machine for the plays that follow
    ansible.builtin.add_host:
      name: web9.example.org
      groups: [web, fresh]
      http_port: 8080
returns:
  add_host:
    description: What was added.
    type: dict
    returned: always
    contains:
      host_name:
        description: The host, without a port.
        type: str
        returned: always
      groups:
        description: The groups that it was put in.
        type: list
        returned: always
      host_vars:
        description: Its variables.
        type: dict
        returned: always
