example: |
  - name: Show a message
    ansible.builtin.debug:
      msg: "Deploying to {{ inventory_hostname }}"

  - name: Show a variable
    ansible.builtin.debug:
      var: group_names
returns:
  msg:
    description: The message.
    type: raw
    returned: without var
  <the text of var>:
    description: Its value.
    type: raw
    returned: with var
  skipped_reason:
    description: Why nothing was shown.
    type: str
    returned: if the run is less verbose than verbosity
