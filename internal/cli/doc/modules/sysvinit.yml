example: |
  - name: Restart a service through its init script
    ansible.builtin.sysvinit:
      name: app
      state: restarted
      sleep: 0
returns:
  name:
    description: The service.
    type: str
    returned: always
  status:
    description: "Under enabled, and under the state that was asked for: changed, and the rc, stdout and stderr of the command, which are null if none ran."
    type: dict
    returned: always
