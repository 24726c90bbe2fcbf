example: |
  - name: List the services
    ansible.builtin.service_facts:

  - ansible.builtin.debug:
      msg: "{{ ansible_facts.services.values() | selectattr('state', '==', 'running') | map(attribute='name') }}"
returns:
  ansible_facts:
    description: One fact. The task is skipped if no service is found.
    type: dict
    returned: always
    contains:
      services:
        description: "For each service, its name, state and source: systemd, sysv or openrc. systemd adds status, and OpenRC runlevels."
        type: dict
        returned: always
