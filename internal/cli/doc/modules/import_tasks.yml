example: |
  - name: Prepare the host; each of these tasks gets the tag
    ansible.builtin.import_tasks: tasks/prepare.yml
    tags: prepare
no_result: true
