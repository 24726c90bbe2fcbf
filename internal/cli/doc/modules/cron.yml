example: |
  - name: Clean up each night
    ansible.builtin.cron:
      name: clean up
      minute: "30"
      hour: "3"
      user: root
      job: /usr/local/bin/clean-up
      cron_file: app
returns:
  jobs:
    description: The names of the managed jobs that the table has afterwards.
    type: list
    returned: unless a cron_file was left empty
  envs:
    description: The names of the variables that it sets.
    type: list
    returned: unless a cron_file was left empty
  cron_file:
    description: As the task gave it.
    type: str
    returned: with cron_file
  state:
    description: The state that the task asked for.
    type: str
    returned: if a cron_file was left empty
  backup_file:
    description: The path of the backup.
    type: str
    returned: if a backup was made
