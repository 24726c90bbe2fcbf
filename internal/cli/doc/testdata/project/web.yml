- hosts: host_import_playbook
  gather_facts: false
  roles: [web]
