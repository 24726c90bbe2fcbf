example: |
  - name: Count the settings
    ansible.builtin.shell:
      cmd: grep -v '^#' app.conf | wc -l
      chdir: "{{ dir }}"
    changed_when: false
also_returns:
  from: command
returns:
  cmd:
    description: The command line. With argv, that list.
    type: str
    returned: always
