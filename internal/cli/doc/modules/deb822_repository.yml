example: |
  - name: Add the vendor's packages
    ansible.builtin.deb822_repository:
      name: vendor
      uris: https://packages.example.org/debian
      suites: stable
      components: [main]
      signed_by: /usr/share/keyrings/vendor.gpg
also_returns:
  from: _file
  returned: with state present
returns:
  dest:
    description: The file of sources.
    type: str
    returned: always
  repo:
    description: Its text, or null with state absent.
    type: str
    returned: always
  key_filename:
    description: Where a key that was downloaded is kept, or null.
    type: str
    returned: always
