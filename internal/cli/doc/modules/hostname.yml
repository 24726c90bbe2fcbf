example: |
  - name: Name the host
    ansible.builtin.hostname:
      name: web1
returns:
  name:
    description: The name.
    type: str
    returned: always
  ansible_facts:
    description: The new ansible_hostname, ansible_nodename, ansible_fqdn and ansible_domain.
    type: dict
    returned: always
