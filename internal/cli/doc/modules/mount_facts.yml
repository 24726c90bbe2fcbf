example: |
  - name: Find what fstab lists
    ansible.builtin.mount_facts:
      sources: [/etc/fstab]
returns:
  ansible_facts:
    description: The mounts.
    type: dict
    returned: always
    contains:
      mount_points:
        description: "The first mount that was found at each point: its device, fstype, options, uuid, sizes, and in ansible_context its source."
        type: dict
        returned: always
      aggregate_mounts:
        description: With include_aggregate_mounts, every mount that was found.
        type: list
        returned: always
