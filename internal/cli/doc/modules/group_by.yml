example: |
  - name: Group the hosts by their tier
    ansible.builtin.group_by:
      key: "tier_{{ tier | default('none') }}"
      parents: tiers
returns:
  add_group:
    description: The group, with dashes for spaces.
    type: str
    returned: always
  parent_groups:
    description: The groups that it was put under.
    type: list
    returned: always
