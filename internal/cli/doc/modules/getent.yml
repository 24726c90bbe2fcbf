example: |
  - name: Look up an account
    ansible.builtin.getent:
      database: passwd
      key: root

  - ansible.builtin.debug:
      msg: "root's home is {{ ansible_facts.getent_passwd.root[4] }}"
returns:
  ansible_facts:
    description: One fact, getent_ and the database's name, which maps each key to the list of its other fields.
    type: dict
    returned: always
  msg:
    description: That it was not found.
    type: str
    returned: if fail_key false passed over a missing key
