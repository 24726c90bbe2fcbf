example: |
  - name: Make a private folder to build in
    ansible.builtin.tempfile:
      state: directory
      prefix: build.
    register: build

  - name: Remove it
    ansible.builtin.file:
      path: "{{ build.path }}"
      state: absent
also_returns:
  from: _file
  returned: always
returns:
  path:
    description: What was made.
    type: str
    returned: always
