example: |
  - name: Mount a scratch folder, now and at each boot
    ansible.posix.mount:
      path: /srv/scratch
      src: scratch
      fstype: tmpfs
      opts: size=64m,noexec
      state: mounted
returns:
  name:
    description: The mount point.
    type: str
    returned: always
  opts:
    description: The options.
    type: str
    returned: always
  boot:
    description: yes or no.
    type: str
    returned: always
  fstab:
    description: The table that was used.
    type: str
    returned: always
  backup_file:
    description: The path of its backup, or nothing if none was made.
    type: str
    returned: always
  dump:
    description: The parameter's value.
    type: str
    returned: always
  passno:
    description: The parameter's value.
    type: str
    returned: always
  src:
    description: As the task gave it.
    type: str
    returned: with src
  fstype:
    description: As the task gave it.
    type: str
    returned: with fstype
