example: |
  - name: Run a file that a variable chooses
    ansible.builtin.include_tasks:
      file: "tasks/{{ step | default('prepare') }}.yml"
returns:
  changed:
    description: False. The file's tasks have results of their own.
    type: bool
    returned: always
