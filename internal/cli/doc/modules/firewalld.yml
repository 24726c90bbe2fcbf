example: |
  - name: Allow HTTPS, now and after a restart
    ansible.posix.firewalld:
      service: https
      state: enabled
      permanent: true
      immediate: true
      offline: true
returns:
  msg:
    description: What was changed, and where.
    type: str
    returned: always
