- hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"}
