example: |
  - name: Install a package
    ansible.builtin.dnf:
      name: hello
      state: present
returns:
  results:
    description: A line for each package that was installed or removed. With list, a dict for each that was found.
    type: list
    returned: always
  msg:
    description: Nothing to do, or a note on what was done.
    type: str
    returned: always
  rc:
    description: "0."
    type: int
    returned: except from dnf 4 with list
