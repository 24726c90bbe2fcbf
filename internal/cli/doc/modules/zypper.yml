example: |
  - name: See to it that a package is not there
    community.general.zypper:
      name: telnet-server
      state: absent
returns:
  name:
    description: The names that were given.
    type: list
    returned: success
  state:
    description: The state that was given.
    type: str
    returned: success
  update_cache:
    description: Whether the repositories were refreshed.
    type: bool
    returned: success
  rc:
    description: zypper's exit status.
    type: int
    returned: always
  cmd:
    description: zypper's command line.
    type: list
    returned: when it was asked to change something
