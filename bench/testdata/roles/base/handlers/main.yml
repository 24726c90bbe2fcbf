- name: Restart
  ansible.builtin.command: touch {{ root }}/restarted
