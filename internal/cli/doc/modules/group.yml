example: |
  - name: Make a group for the service
    ansible.builtin.group:
      name: app
      system: true
returns:
  name:
    description: The group.
    type: str
    returned: always
  state:
    description: The state that the task asked for.
    type: str
    returned: always
  gid:
    description: Its number.
    type: int
    returned: if the group exists afterwards
  system:
    description: As the task gave it.
    type: bool
    returned: if the group exists afterwards
