example: |
  - name: Let the service open more files
    community.general.pam_limits:
      domain: app
      limit_type: soft
      limit_item: nofile
      value: "65536"
returns:
  msg:
    description: The line that sets the limit.
    type: str
    returned: always
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
