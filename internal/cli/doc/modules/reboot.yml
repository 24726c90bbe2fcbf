example: |
  - name: Reboot, and wait up to ten minutes
    ansible.builtin.reboot:
      msg: Rebooting for the new kernel
      reboot_timeout: 600
returns:
  rebooted:
    description: Whether the host was told to reboot.
    type: bool
    returned: always
  elapsed:
    description: The seconds until it was back.
    type: int
    returned: always
