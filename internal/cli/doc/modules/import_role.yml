example: |
  - name: Set up the web server; each of its tasks gets the tag
    ansible.builtin.import_role:
      name: web
    vars:
      http_port: 8080
    tags: web
no_result: true
