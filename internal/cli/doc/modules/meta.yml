example: |
  - name: Run the handlers that have been notified so far
    ansible.builtin.meta: flush_handlers

  - name: Leave out the rest of the play for a frozen host
    ansible.builtin.meta: end_host
    when: frozen | default(false)
no_result: true
