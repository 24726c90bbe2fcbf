- name: Have the packages
  ansible.builtin.apt: {name: [libc6, sed], state: present}
