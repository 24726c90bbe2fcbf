example: |
  - name: Gather the least set of facts
    ansible.builtin.gather_facts:
      gather_subset: min
returns:
  ansible_facts:
    description: The facts of all the modules that ran. They also become the host's.
    type: dict
    returned: always
  failed_modules:
    description: The result of each module that failed, by its name.
    type: dict
    returned: on failure
