example: |
  - name: Set one option
    community.general.ini_file:
      path: "{{ dir }}/app.ini"
      section: server
      option: port
      value: "8080"
      mode: "0644"
also_returns:
  from: _file
  returned: if the path exists afterwards
returns:
  path:
    description: The file.
    type: str
    returned: always
  msg:
    description: What was done, such as option added, or OK.
    type: str
    returned: always
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
