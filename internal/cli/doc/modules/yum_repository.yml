example: |
  - name: Add the vendor's packages
    ansible.builtin.yum_repository:
      name: vendor
      description: The vendor's packages
      baseurl: https://packages.example.org/el9/
      gpgcheck: true
      enabled: false
returns:
  repo:
    description: The repository's name.
    type: str
    returned: always
  state:
    description: The state that the task asked for.
    type: str
    returned: always
