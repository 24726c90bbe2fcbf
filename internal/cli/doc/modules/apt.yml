example: |
  - name: Install a package, from lists that are at most an hour old
    ansible.builtin.apt:
      name: hello
      update_cache: true
      cache_valid_time: 3600
also_returns:
  from: _output
  returned: if apt-get or dpkg ran
returns:
  cache_updated:
    description: Whether the package lists were refreshed.
    type: bool
    returned: after installing by name, or only updating the lists
  cache_update_time:
    description: When they were last refreshed, in seconds since 1970.
    type: int
    returned: with cache_updated
  msg:
    description: What apt-get said.
    type: str
    returned: with upgrade or clean
