example: |
  - name: Make a folder
    ansible.builtin.file:
      path: "{{ dir }}/releases/1.4.2"
      state: directory
      mode: "0755"

  - name: Point a link at it
    ansible.builtin.file:
      src: releases/1.4.2
      dest: "{{ dir }}/current"
      state: link
also_returns:
  from: _file
  returned: if the path exists afterwards
returns:
  path:
    description: The path.
    type: str
    returned: with state absent, directory or file
  dest:
    description: The path.
    type: str
    returned: with state hard, link or touch
  src:
    description: What the link leads to.
    type: str
    returned: with state hard or link
  state:
    description: "What the path is: absent, file, directory, link, or hard for a file that has several names."
    type: str
    returned: unless a link leads nowhere
