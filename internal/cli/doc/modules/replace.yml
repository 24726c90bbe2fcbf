example: |
  - name: Rename a server wherever the file has it
    ansible.builtin.replace:
      path: "{{ dir }}/app.conf"
      regexp: '\bdb1\.(example\.org)'
      replace: 'db2.\1'
returns:
  msg:
    description: How many replacements were made, or nothing.
    type: str
    returned: always
  diff:
    description: The text before and after. Only --diff fills it in.
    type: raw
    returned: if the file exists
  rc:
    description: "0."
    type: int
    returned: always
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
