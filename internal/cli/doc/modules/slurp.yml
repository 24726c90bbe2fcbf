example: |
  - name: Read a file
    ansible.builtin.slurp:
      src: "{{ dir }}/app.conf"
    register: settings

  - ansible.builtin.debug:
      msg: "{{ settings.content | b64decode }}"
returns:
  content:
    description: The file's content.
    type: str
    returned: always
  encoding:
    description: base64, or utf-8 with armor false.
    type: str
    returned: always
  source:
    description: The path.
    type: str
    returned: always
