example: |
  - name: Add a repository
    community.general.zypper_repository:
      name: local
      repo: file:/srv/rpms
      priority: 90
returns:
  repodata:
    description: The repository as it was declared.
    type: dict
    returned: but for repo *
  state:
    description: The state that was given.
    type: str
    returned: but for repo *
  runrefresh:
    description: True.
    type: bool
    returned: for repo *
