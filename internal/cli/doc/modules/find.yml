example: |
  - name: List the fragments
    ansible.builtin.find:
      paths: "{{ dir }}/conf.d"
      patterns: "*.conf"
    register: found

  - ansible.builtin.debug:
      msg: "{{ found.files | map(attribute='path') }}"
returns:
  files:
    description: A dict for each match, with path, size, mode, mtime, isdir and the other values that stat takes from the inode. With get_checksum it has checksum too.
    type: list
    returned: always
  matched:
    description: How many matched.
    type: int
    returned: always
  examined:
    description: How many were looked at.
    type: int
    returned: always
  skipped_paths:
    description: The paths that could not be searched, each with the reason.
    type: dict
    returned: always
  msg:
    description: Whether all paths were examined.
    type: str
    returned: always
