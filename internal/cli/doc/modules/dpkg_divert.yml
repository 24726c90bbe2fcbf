example: |
  - name: Keep upgrades from overwriting the login banner
    community.general.dpkg_divert:
      path: /etc/issue
      divert: /etc/issue.packaged
returns:
  diversion:
    description: The diversion as the task leaves it.
    type: dict
    returned: always
    contains:
      path:
        description: The path that packages use.
        type: str
        returned: always
      divert:
        description: Where their file goes, or null.
        type: str
        returned: always
      holder:
        description: The package that is exempt, LOCAL, or null.
        type: str
        returned: always
      state:
        description: present or absent.
        type: str
        returned: always
  commands:
    description: The dpkg-divert commands for the change.
    type: list
    returned: always
  messages:
    description: What they said.
    type: list
    returned: always
