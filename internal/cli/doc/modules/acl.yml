example: |
  - name: Let user 33 read the settings
    ansible.posix.acl:
      path: "{{ dir }}/app.conf"
      etype: user
      entity: "33"
      permissions: r
      state: present
returns:
  acl:
    description: The entries that the path has afterwards, as getfacl prints them.
    type: list
    returned: always
  msg:
    description: Which entry is present or absent.
    type: str
    returned: always
