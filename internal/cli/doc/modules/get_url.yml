example: |
  - name: Download a release
    ansible.builtin.get_url:
      url: "{{ site }}/release.json"
      dest: "{{ dir }}/release.json"
      mode: "0644"
also_returns:
  from: _file
  returned: if the path exists afterwards
returns:
  url:
    description: The URL that the task gave.
    type: str
    returned: always
  dest:
    description: The file on the host.
    type: str
    returned: always
  msg:
    description: The server's status, or that the file was there already.
    type: str
    returned: always
  elapsed:
    description: The seconds that it took.
    type: int
    returned: always
  checksum_dest:
    description: The SHA-1 of the file that a download was compared with, or null.
    type: str
    returned: always
  checksum_src:
    description: The SHA-1 of what was downloaded, or null.
    type: str
    returned: always
  status_code:
    description: The HTTP status, or null for another kind of URL.
    type: int
    returned: if a request was made
  src:
    description: The temporary file, which is gone by now.
    type: str
    returned: after a download
  md5sum:
    description: The MD5 of the content.
    type: str
    returned: after a download
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
