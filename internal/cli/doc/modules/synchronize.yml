example: |
  - name: Make a folder on the host the same as one on the controller
    ansible.posix.synchronize:
      src: files/
      dest: "{{ dir }}/mirror"
      delete: true
returns:
  cmd:
    description: The rsync command.
    type: str
    returned: always
  rc:
    description: "0."
    type: int
    returned: always
  msg:
    description: rsync's list of what it changed.
    type: str
    returned: always
  stdout_lines:
    description: That list, split into lines.
    type: list
    returned: always
