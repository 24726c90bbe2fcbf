- name: Set up Red Hat
  ansible.builtin.include_tasks: RedHat.yml
  when: ansible_facts.os_family == 'RedHat'
- name: Set up Debian
  ansible.builtin.include_tasks: Debian.yml
  when: ansible_facts.os_family == 'Debian'
- name: Have the folders
  ansible.builtin.file: {path: "{{ item }}", state: directory, mode: "0750"}
  loop: ["{{ cache_dir }}", "{{ root }}/var/cache"]
- name: Look for the settings of an old release
  ansible.builtin.stat: {path: "{{ etc }}/cache.conf"}
  register: cache_old
- name: Remove them
  ansible.builtin.file: {path: "{{ etc }}/cache.conf", state: absent}
  when: cache_old.stat.exists
- name: Write the settings
  ansible.builtin.template: {src: cache.j2, dest: "{{ cache_dir }}/cache.conf", mode: "0640"}
  notify: Restart
- name: Follow the primary
  ansible.builtin.lineinfile: {path: "{{ cache_dir }}/replica.conf", line: "replicaof {{ cache_replica_of }}", create: true, mode: "0640"}
  when: cache_replica_of | length > 0
- name: Prepare the store once
  ansible.builtin.command: {cmd: touch ready, chdir: "{{ root }}/var/cache", creates: "{{ root }}/var/cache/ready"}
