- name: Read what depends on the system
  ansible.builtin.include_vars: "{{ item }}"
  with_first_found: ["{{ ansible_facts.distribution }}.yml", "{{ ansible_facts.os_family }}.yml"]
- name: Settle the packages
  ansible.builtin.set_fact: {base_packages: "{{ base_system_packages }}"}
  when: base_packages is not defined
- name: Have the packages
  ansible.builtin.package: {name: "{{ base_packages }}", state: present}
  register: base_installed
  until: base_installed is succeeded
- name: Have the folders
  ansible.builtin.file: {path: "{{ etc }}/{{ item }}", state: directory, mode: "0755"}
  loop: [ssh, chrony, security, profile.d]
- name: Set sshd's options
  ansible.builtin.lineinfile:
    path: "{{ etc }}/ssh/sshd_config"
    regexp: "^#?{{ item.key }} "
    line: "{{ item.key }} {{ item.value }}"
    create: true
    mode: "0644"
  loop: "{{ base_sshd | dict2items }}"
  notify: Restart
- name: Set the limits
  ansible.builtin.copy:
    content: |
      {% for name, limit in base_limits | dictsort %}
      * - {{ name }} {{ limit }}
      {% endfor %}
    dest: "{{ etc }}/security/limits.conf"
    mode: "0644"
- name: Name the time servers
  ansible.builtin.template: {src: time.j2, dest: "{{ etc }}/{{ base_time_file }}", mode: "0644"}
  notify: Restart
- name: List the peers
  ansible.builtin.blockinfile: {path: "{{ etc }}/peers", block: "{{ groups.all | sort | join('\n') }}", create: true, mode: "0644"}
- name: Drop the old greeting
  ansible.builtin.file: {path: "{{ etc }}/profile.d/greeting.sh", state: absent}
