- name: Have the folders
  ansible.builtin.file: {path: "{{ item }}", state: directory, mode: "0755"}
  loop: ["{{ worker_conf }}/queues", "{{ worker_release }}"]
- name: Record the version
  ansible.builtin.copy: {content: "{{ worker_version }}\n", dest: "{{ worker_release }}/VERSION", mode: "0644"}
- name: Point at the release
  ansible.builtin.file: {src: "worker-{{ worker_version }}", dest: "{{ root }}/opt/worker", state: link}
- name: Ask for the installed version
  ansible.builtin.command: cat {{ root }}/opt/worker/VERSION
  register: worker_installed
  changed_when: false
  check_mode: false
- name: Work out the settings for that version
  ansible.builtin.set_fact:
    worker_settings: "{{ worker_limits | combine({'pool': 'threads' if worker_installed.stdout is version('3', '>=') else 'forks'}) }}"
- name: Write the settings
  ansible.builtin.copy: {content: "{{ worker_settings | to_nice_json }}", dest: "{{ worker_release }}/settings.json", mode: "0640"}
  notify: Restart
- name: Describe the queues
  ansible.builtin.template: {src: queue.j2, dest: "{{ worker_conf }}/queues/{{ item.name }}.conf", mode: "0644"}
  loop: "{{ worker_queues }}"
  notify: Restart
- name: Find the queues that are described
  ansible.builtin.find: {paths: "{{ worker_conf }}/queues", patterns: "*.conf"}
  register: worker_described
- name: Remove those that are no longer wanted
  ansible.builtin.file: {path: "{{ item }}", state: absent}
  loop: "{{ worker_described.files | map(attribute='path') | sort }}"
  when: (item | basename | splitext | first) not in worker_queues | map(attribute='name')
