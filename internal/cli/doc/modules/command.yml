example: |
  - name: Make the marker, once
    ansible.builtin.command:
      argv: [touch, installed]
      chdir: "{{ dir }}"
      creates: installed
also_returns:
  from: _output
  returned: always
returns:
  cmd:
    description: The program and its arguments.
    type: list
    returned: always
  rc:
    description: Its exit status. It is 0 if creates or removes kept it from running.
    type: int
    returned: always
  start:
    description: When it started, by the host's clock, or null if it did not run.
    type: str
    returned: always
  end:
    description: When it ended, or null.
    type: str
    returned: always
  delta:
    description: How long it took, as in 0:00:01.500000, or null.
    type: str
    returned: always
  msg:
    description: Why it failed or did not run, or nothing.
    type: str
    returned: always
