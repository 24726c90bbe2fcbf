example: |
  - name: Load a module, now and at each boot
    community.general.modprobe:
      name: dummy
      params: numdummies=2
      persistent: present
returns:
  name:
    description: The parameter's value.
    type: str
    returned: always
  params:
    description: The parameter's value.
    type: str
    returned: always
  state:
    description: The parameter's value.
    type: str
    returned: always
