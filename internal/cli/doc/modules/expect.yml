example: |
  - name: Answer a program that asks
    ansible.builtin.expect:
      command: sh -c 'printf "Your name? "; read name; echo "Hello, $name"'
      responses:
        'name\?': Ann
returns:
  cmd:
    description: The command.
    type: str
    returned: always
  rc:
    description: Its exit status.
    type: int
    returned: always
  stdout:
    description: All that it wrote to its terminal.
    type: str
    returned: always
  stdout_lines:
    description: stdout, split into lines.
    type: list
    returned: always
  start:
    description: When it started, by the host's clock.
    type: str
    returned: if it ran
  end:
    description: When it ended.
    type: str
    returned: if it ran
  delta:
    description: How long it took.
    type: str
    returned: if it ran
