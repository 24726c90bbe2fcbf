example: |
  - name: Let Ann log in with her key
    ansible.posix.authorized_key:
      user: root
      key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ann
      key_options: from="192.0.2.0/24"
also_returns:
  from: _file
  returned: with path, if it exists
returns:
  keyfile:
    description: The file of keys that was used.
    type: str
    returned: always
  state:
    description: The state that the task asked for. With path, what that is instead, such as file.
    type: str
    returned: always
  user:
    description: The parameter's value.
    type: str
    returned: always
  key:
    description: The parameter's value.
    type: str
    returned: always
  path:
    description: The parameter's value.
    type: str
    returned: always
  manage_dir:
    description: The parameter's value.
    type: bool
    returned: always
  key_options:
    description: The parameter's value.
    type: str
    returned: always
  comment:
    description: The parameter's value.
    type: str
    returned: always
  exclusive:
    description: The parameter's value.
    type: bool
    returned: always
  follow:
    description: The parameter's value.
    type: bool
    returned: always
  validate_certs:
    description: The parameter's value.
    type: bool
    returned: always
