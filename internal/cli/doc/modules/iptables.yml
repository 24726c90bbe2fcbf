example: |
  - name: Accept connections to the web server
    ansible.builtin.iptables:
      chain: INPUT
      protocol: tcp
      destination_port: "443"
      jump: ACCEPT
returns:
  rule:
    description: The rule, as arguments of iptables.
    type: str
    returned: always
  ip_version:
    description: The parameter's value.
    type: str
    returned: always
  table:
    description: The parameter's value.
    type: str
    returned: always
  chain:
    description: The parameter's value.
    type: str
    returned: always
  flush:
    description: The parameter's value.
    type: bool
    returned: always
  state:
    description: The parameter's value.
    type: str
    returned: always
  chain_management:
    description: The parameter's value.
    type: bool
    returned: always
  wait:
    description: The parameter's value.
    type: str
    returned: always
