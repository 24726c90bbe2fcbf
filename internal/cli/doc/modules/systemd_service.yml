example: |
  - name: Start a unit at each boot
    ansible.builtin.systemd_service:
      name: worker.service
      enabled: true
returns:
  name:
    description: The unit, or null if the task names none.
    type: str
    returned: always
  status:
    description: Its properties before the task acted, such as ActiveState and MainPID, as systemctl show gives them.
    type: dict
    returned: always
  state:
    description: started or stopped.
    type: str
    returned: with state
  enabled:
    description: Whether it starts at boot.
    type: bool
    returned: with enabled
