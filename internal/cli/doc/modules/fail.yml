example: |
  - block:
      - name: Stop unless there is a release to deploy
        ansible.builtin.fail:
          msg: Give the release with -e release=1.4.2
        when: release is undefined
    rescue:
      - name: Fall back to the stable one
        ansible.builtin.set_fact:
          release: stable
returns:
  msg:
    description: The message.
    type: str
    returned: always
