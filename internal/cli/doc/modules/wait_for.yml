example: |
  - name: Wait until the server listens
    ansible.builtin.wait_for:
      port: "{{ site | urlsplit('port') }}"
      timeout: 30

  - name: Wait until a file names a port, and read it
    ansible.builtin.wait_for:
      path: "{{ dir }}/app.conf"
      search_regex: 'port = (?P<port>\d+)'
also_returns:
  from: _file
  returned: with path, if it exists
returns:
  elapsed:
    description: The seconds that it waited.
    type: int
    returned: always
  match_groups:
    description: The groups that search_regex matched.
    type: list
    returned: always
  match_groupdict:
    description: Those of them that have names.
    type: dict
    returned: always
  state:
    description: The state that the task asked for. If path exists, what that is instead, such as file.
    type: str
    returned: always
  port:
    description: The parameter's value.
    type: int
    returned: always
  path:
    description: The parameter's value.
    type: str
    returned: always
  search_regex:
    description: The parameter's value.
    type: str
    returned: always
