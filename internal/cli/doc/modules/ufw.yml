example: |
  - name: Allow ssh from the office
    community.general.ufw:
      rule: allow
      port: "22"
      proto: tcp
      from_ip: 192.0.2.0/24
returns:
  commands:
    description: The commands that the task ran.
    type: list
    returned: always
  msg:
    description: The firewall's status afterwards.
    type: str
    returned: always
