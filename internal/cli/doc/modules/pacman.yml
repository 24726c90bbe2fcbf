example: |
  - name: Install a package
    community.general.pacman:
      name: hello
      update_cache: true
returns:
  packages:
    description: The packages that changed, dependencies included.
    type: list
    returned: with name or upgrade
  cache_updated:
    description: Whether the package lists changed.
    type: bool
    returned: with update_cache
  msg:
    description: What was done.
    type: str
    returned: always
  stdout:
    description: What pacman printed.
    type: str
    returned: when it ran
  stdout_lines:
    description: The same, as lines.
    type: list
    returned: when it ran
  stderr:
    description: What it printed as errors.
    type: str
    returned: when it ran
  stderr_lines:
    description: The same, as lines.
    type: list
    returned: when it ran
