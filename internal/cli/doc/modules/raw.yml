example: |
  - name: Ask a host on which the helper cannot run
    ansible.builtin.raw: uname -s
    changed_when: false
also_returns:
  from: _output
  returned: always
returns:
  rc:
    description: The exit status.
    type: int
    returned: always
