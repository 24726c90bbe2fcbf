example: |
  - name: List the packages
    ansible.builtin.package_facts:
      manager: apt

  - ansible.builtin.debug:
      msg: "dpkg is at {{ ansible_facts.packages.dpkg[0].version }}"
returns:
  ansible_facts:
    description: One fact.
    type: dict
    returned: always
    contains:
      packages:
        description: For each name, a list of what is installed under it. Each has name, version and source, and what its manager adds, such as arch or release.
        type: dict
        returned: always
