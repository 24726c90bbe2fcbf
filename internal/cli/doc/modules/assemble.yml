example: |
  - name: Join the fragments, in order of name
    ansible.builtin.assemble:
      src: "{{ dir }}/conf.d"
      dest: "{{ dir }}/all.conf"
      regexp: '\.conf$'
      mode: "0644"
also_returns:
  from: _file
  returned: if the path exists afterwards
returns:
  dest:
    description: The file that holds the result.
    type: str
    returned: always
  src:
    description: The folder of fragments.
    type: str
    returned: always
  checksum:
    description: The SHA-1 of the joined content.
    type: str
    returned: always
  md5sum:
    description: Its MD5.
    type: str
    returned: always
  msg:
    description: OK.
    type: str
    returned: with remote_src
  validation:
    description: The rc, stdout and stderr of that command.
    type: dict
    returned: if validate ran on a host's fragments
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
