example: |
  - name: Unpack an archive from the controller
    ansible.builtin.unarchive:
      src: files/site.tar.gz
      dest: "{{ dir }}"
      list_files: true
also_returns:
  from: _file
  returned: always
returns:
  dest:
    description: The folder.
    type: str
    returned: always
  src:
    description: The archive.
    type: str
    returned: always
  handler:
    description: Its kind, such as TgzArchive or ZipArchive.
    type: str
    returned: always
  files:
    description: Its members.
    type: list
    returned: with list_files
  extract_results:
    description: The cmd, rc, out and err of tar or unzip. Where muster unpacked it itself, the command that would have done the same.
    type: dict
    returned: if it was unpacked
  msg:
    description: That the path exists.
    type: str
    returned: if creates skips it
