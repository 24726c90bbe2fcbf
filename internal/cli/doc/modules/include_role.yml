example: |
  - name: Run a role that a variable chooses
    ansible.builtin.include_role:
      name: "{{ server_role | default('web') }}"
    vars:
      http_port: 8080
returns:
  changed:
    description: False. The role's tasks have results of their own.
    type: bool
    returned: always
