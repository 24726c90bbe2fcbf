example: |
  - name: Let the server listen on port 80 without root
    community.general.capabilities:
      path: "{{ dir }}/server"
      capability: cap_net_bind_service+ep
returns:
  state:
    description: The state that the task asked for.
    type: str
    returned: always
  msg:
    description: That the capabilities changed.
    type: str
    returned: if changed
