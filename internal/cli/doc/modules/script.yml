example: |
  - name: Run a script from the controller, with an argument
    ansible.builtin.script:
      cmd: files/greet.sh world
also_returns:
  from: _output
  returned: always
returns:
  rc:
    description: The exit status.
    type: int
    returned: always
  msg:
    description: Which of them did.
    type: str
    returned: if creates or removes skips it
