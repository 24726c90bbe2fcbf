example: |
  - name: Save each host's settings under a folder of its name
    ansible.builtin.fetch:
      src: "{{ dir }}/app.conf"
      dest: "{{ playbook_dir }}/saved"
returns:
  file:
    description: The path on the host.
    type: str
    returned: always
  dest:
    description: The path on the controller.
    type: str
    returned: if the file could be read
  checksum:
    description: The SHA-1 of the copy.
    type: str
    returned: if the file could be read
  md5sum:
    description: Its MD5.
    type: str
    returned: if the file could be read
  remote_checksum:
    description: The SHA-1 of the file on the host.
    type: str
    returned: if changed
  remote_md5sum:
    description: Null.
    type: str
    returned: if changed
  msg:
    description: Why it could not be read.
    type: str
    returned: if fail_on_missing false passed over the file
