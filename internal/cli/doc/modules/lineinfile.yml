example: |
  - name: Set the port, in place of the line that sets it now
    ansible.builtin.lineinfile:
      path: "{{ dir }}/app.conf"
      regexp: '^port\s*='
      line: port = 8080
returns:
  msg:
    description: What was done, such as line replaced, or nothing.
    type: str
    returned: always
  backup:
    description: The path of the backup, or nothing if none was made.
    type: str
    returned: if the file exists
  found:
    description: How many lines were removed.
    type: int
    returned: with state absent, if the file exists
  diff:
    description: Two entries, for the content and for the attributes. Only --diff fills in the text.
    type: list
    returned: if the file exists
