example: |
  - name: Install a package with the host's own manager
    ansible.builtin.package:
      name: hello
      state: present
returns:
  <the manager's values>:
    description: What that module returns, such as apt or dnf.
    type: raw
    returned: if the manager's module has any
