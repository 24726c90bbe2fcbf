example: |
  - name: Add the vendor's packages
    ansible.builtin.apt_repository:
      repo: deb https://packages.example.org/debian stable main
      filename: vendor
      update_cache: false
returns:
  repo:
    description: The line that the task gave.
    type: str
    returned: always
  state:
    description: The state that it asked for.
    type: str
    returned: always
  sources_added:
    description: The files of sources that are new.
    type: list
    returned: always
  sources_removed:
    description: The files of sources that are gone.
    type: list
    returned: always
