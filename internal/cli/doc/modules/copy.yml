example: |
  - name: Install the settings, and keep the old ones
    ansible.builtin.copy:
      src: files/app.conf
      dest: "{{ dir }}/app.conf"
      mode: "0640"
      backup: true

  - name: Write a short file
    ansible.builtin.copy:
      content: "1.4.2\n"
      dest: "{{ dir }}/VERSION"
also_returns:
  from: _file
  returned: for one file, unless force false spares it
returns:
  dest:
    description: The file on the host, or the folder for a tree of several.
    type: str
    returned: always
  src:
    description: "The source: a path on the controller, or with remote_src on the host."
    type: str
    returned: always
  checksum:
    description: The SHA-1 of the content.
    type: str
    returned: for one file
  md5sum:
    description: Its MD5.
    type: str
    returned: for one file under 64 MiB, if it was written or with remote_src
  path:
    description: The same as dest.
    type: str
    returned: if the content was there already
  msg:
    description: That it exists.
    type: str
    returned: with remote_src, if force false spares the file
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
