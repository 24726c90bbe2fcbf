example: |
  - name: Count the hosts that were deployed
    ansible.builtin.set_stats:
      data:
        deployed: 1
returns:
  ansible_stats:
    description: What was published.
    type: dict
    returned: always
    contains:
      data:
        description: The figures.
        type: dict
        returned: always
      per_host:
        description: Whether they are kept for this host alone.
        type: bool
        returned: always
      aggregate:
        description: Whether they are added to earlier ones.
        type: bool
        returned: always
