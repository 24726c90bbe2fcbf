example: |
  - name: Make more the pager
    community.general.alternatives:
      name: pager
      link: /usr/bin/pager
      path: /bin/more
returns:
  msg:
    description: What was done, or nothing.
    type: str
    returned: always
