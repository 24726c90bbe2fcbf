example: |
  - name: Wait for a machine that is still starting
    ansible.builtin.wait_for_connection:
      timeout: 300
returns:
  elapsed:
    description: The seconds that it waited.
    type: int
    returned: always
