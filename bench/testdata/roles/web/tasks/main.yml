- name: Have the folders
  ansible.builtin.file: {path: "{{ web_dir }}/{{ item }}", state: directory, mode: "0755"}
  with_items: [available, enabled]
- name: Remove the default site
  ansible.builtin.file: {path: "{{ web_dir }}/enabled/default", state: absent}
  notify: Restart
- name: Configure the sites
  ansible.builtin.import_tasks: sites.yml
- name: Configure the server
  ansible.builtin.template: {src: server.j2, dest: "{{ web_dir }}/server.conf", mode: "0644", validate: grep -q workers %s}
  notify: Restart
- name: Install the error page
  ansible.builtin.copy: {src: error.html, dest: "{{ web_dir }}/error.html", mode: "0644"}
