example: |
  - name: Start a service, now and at each boot
    ansible.builtin.service:
      name: app
      state: started
      enabled: true
returns:
  name:
    description: The service.
    type: str
    returned: always
  state:
    description: started or stopped.
    type: str
    returned: with state
  enabled:
    description: Whether it starts at boot.
    type: bool
    returned: with enabled
  status:
    description: As that module has it.
    type: dict
    returned: from systemd_service and sysvinit
