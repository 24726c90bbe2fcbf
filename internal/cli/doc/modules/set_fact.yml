example: |
  - name: Work out a value once, for the rest of the run
    ansible.builtin.set_fact:
      release_dir: "{{ dir }}/releases/1.4.2"
returns:
  ansible_facts:
    description: The variables that were set.
    type: dict
    returned: always
