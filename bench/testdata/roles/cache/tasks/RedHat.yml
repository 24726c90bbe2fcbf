- name: Have the packages
  ansible.builtin.dnf: {name: [glibc, sed], state: present}
