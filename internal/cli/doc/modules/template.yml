example: |
  - name: Render the settings, and install them if they set a port
    ansible.builtin.template:
      src: templates/app.conf.j2
      dest: "{{ dir }}/app.conf"
      mode: "0644"
      validate: grep -q ^port %s
    vars:
      http_port: 8080
also_returns:
  from: _file
  returned: unless force false spares the file
returns:
  dest:
    description: The file on the host.
    type: str
    returned: always
  src:
    description: The template's path on the controller.
    type: str
    returned: always
  checksum:
    description: The SHA-1 of the rendered text.
    type: str
    returned: unless force false spares the file
  md5sum:
    description: Its MD5.
    type: str
    returned: if the file was written
  path:
    description: The same as dest.
    type: str
    returned: if the content was there already
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
