example: |
  - name: Make an account, with a key for ssh
    ansible.builtin.user:
      name: deploy
      shell: /bin/bash
      groups: [adm]
      append: true
      generate_ssh_key: true
      ssh_key_type: ed25519
returns:
  name:
    description: The account.
    type: str
    returned: always
  state:
    description: The state that the task asked for.
    type: str
    returned: always
  uid:
    description: Its number.
    type: int
    returned: if the account exists afterwards
  group:
    description: The number of its own group.
    type: int
    returned: if the account exists afterwards
  groups:
    description: Its other groups, with commas between them.
    type: str
    returned: if the account exists afterwards
  comment:
    description: Its description.
    type: str
    returned: if the account exists afterwards
  home:
    description: Its home.
    type: str
    returned: if the account exists afterwards
  shell:
    description: Its shell.
    type: str
    returned: if the account exists afterwards
  system:
    description: As the task gave it.
    type: bool
    returned: for a new account
  create_home:
    description: As the task gave it.
    type: bool
    returned: for a new account
  append:
    description: As the task gave it.
    type: bool
    returned: for an account that stays
  move_home:
    description: As the task gave it.
    type: bool
    returned: for an account that stays
  force:
    description: As the task gave it.
    type: bool
    returned: for an account that was removed
  remove:
    description: As the task gave it.
    type: bool
    returned: for an account that was removed
  password:
    description: NOT_LOGGING_PASSWORD.
    type: str
    returned: with password
  ssh_key_file:
    description: The path of the private key.
    type: str
    returned: with generate_ssh_key
  ssh_public_key:
    description: The public key.
    type: str
    returned: with generate_ssh_key
  ssh_fingerprint:
    description: Its fingerprint, as ssh-keygen prints it.
    type: str
    returned: with generate_ssh_key
  stdout:
    description: Its standard output.
    type: str
    returned: if useradd or its like printed any
  stderr:
    description: Its standard error.
    type: str
    returned: if useradd or its like printed any
