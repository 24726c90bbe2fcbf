example: |
  - name: Hold a package at its version
    ansible.builtin.dpkg_selections:
      name: dpkg
      selection: hold
returns:
  before:
    description: The selection that it had.
    type: str
    returned: always
  after:
    description: The one that it has now.
    type: str
    returned: always
