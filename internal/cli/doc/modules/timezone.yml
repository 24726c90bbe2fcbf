example: |
  - name: Set the time zone
    community.general.timezone:
      name: Europe/Paris
returns:
  diff:
    description: The name and the hwclock that the task is about, before and after, without --diff too.
    type: dict
    returned: always
  msg:
    description: What was done.
    type: str
    returned: if changed
