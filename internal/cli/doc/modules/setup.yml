example: |
  - name: Gather only the facts of the distribution
    ansible.builtin.setup:
      gather_subset: ["!all", "!min", distribution]

  - ansible.builtin.debug:
      var: ansible_facts.distribution
returns:
  ansible_facts:
    description: The facts that gather_subset and filter leave. They also become the host's.
    type: dict
    returned: always
