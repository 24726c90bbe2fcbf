example: |
  - name: Run the plays of web.yml here
    ansible.builtin.import_playbook: web.yml
    vars:
      http_port: 8080
no_result: true
