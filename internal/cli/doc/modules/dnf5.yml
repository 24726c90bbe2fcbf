example: |
  - name: Keep a package at its newest version
    ansible.builtin.dnf5:
      name: hello
      state: latest
also_returns:
  from: dnf
