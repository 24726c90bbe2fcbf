example: |
  - name: Trust the key of the Git server
    ansible.builtin.known_hosts:
      path: "{{ dir }}/known_hosts"
      name: git.example.org
      key: git.example.org ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl
also_returns:
  from: _file
  returned: if the path exists afterwards
returns:
  path:
    description: The file.
    type: str
    returned: always
  state:
    description: What the path is, such as file. If it does not exist, the state that the task asked for.
    type: str
    returned: always
  diff:
    description: The file's text before and after, without --diff too.
    type: dict
    returned: always
  name:
    description: The parameter's value.
    type: str
    returned: always
  key:
    description: The parameter's value.
    type: str
    returned: always
  hash_host:
    description: The parameter's value.
    type: bool
    returned: always
