example: |
  - name: Generate a locale
    community.general.locale_gen:
      name: en_GB
returns:
  name:
    description: The locales that the task named.
    type: list
    returned: always
  mechanism:
    description: glibc.
    type: str
    returned: always
  ubuntu_mode:
    description: False.
    type: bool
    returned: always
