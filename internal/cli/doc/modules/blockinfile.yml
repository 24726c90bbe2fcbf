example: |
  - name: Keep a block of settings between two markers
    ansible.builtin.blockinfile:
      path: "{{ dir }}/app.conf"
      marker: "# {mark} cache"
      block: |
        cache_size = 512
        cache_ttl = 60
returns:
  msg:
    description: What was done, such as Block inserted, or nothing.
    type: str
    returned: always
  diff:
    description: Two entries, for the content and for the attributes. Only --diff fills in the text.
    type: list
    returned: if the file exists
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
