- name: Have the folder
  ansible.builtin.file: {path: "{{ logs_dir }}", state: directory, mode: "0755"}
- name: Say how long each log is kept
  ansible.builtin.copy:
    content: "{{ root }}/var/log/{{ item.key }}.log {\n  daily\n  rotate {{ item.value }}\n}\n"
    dest: "{{ logs_dir }}/{{ item.key }}"
    mode: "0644"
  with_dict: "{{ logs_kept }}"
- name: Seed the general settings
  ansible.builtin.copy: {content: "weekly\n#compress\n", dest: "{{ etc }}/logrotate.conf", mode: "0644", force: false}
- name: Compress old logs
  ansible.builtin.replace: {path: "{{ etc }}/logrotate.conf", regexp: "^#compress$", replace: compress}
