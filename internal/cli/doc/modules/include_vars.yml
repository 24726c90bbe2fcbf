example: |
  - name: Read a file's variables into one dict
    ansible.builtin.include_vars:
      file: vars/web.yml
      name: web
returns:
  ansible_facts:
    description: The variables that were read.
    type: dict
    returned: always
  ansible_included_var_files:
    description: The files that they came from.
    type: list
    returned: always
  message:
    description: The same as msg.
    type: str
    returned: on failure
