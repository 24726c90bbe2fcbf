# The usual work of configuring a service, kept inside each host's own folder.
- name: Configure a queue worker
  hosts: all
  vars:
    conf: "{{ root }}/etc/worker"
    release: "{{ root }}/opt/worker-{{ version }}"
    version: 3.2.0
    queues:
      - {name: mail, threads: 4}
      - {name: reports, threads: 1, timeout: 900}
      - {name: thumbnails, threads: 8}
    limits: {max_jobs: 500, max_memory: 512M, nice: 5}
  tasks:
    - name: Require a system that the worker runs on
      ansible.builtin.assert: {that: "ansible_facts.system in ['Linux', 'Darwin']", quiet: true}
    - name: Have the folders
      ansible.builtin.file: {path: "{{ item }}", state: directory, mode: "0755"}
      loop: ["{{ conf }}/queues", "{{ release }}", "{{ root }}/var/spool"]
    - name: Describe the queues
      ansible.builtin.template: {src: queue.j2, dest: "{{ conf }}/queues/{{ item.name }}.conf", mode: "0644"}
      loop: "{{ queues }}"
      notify: Restart
    - name: Set the limits
      ansible.builtin.lineinfile:
        path: "{{ conf }}/limits"
        regexp: "^{{ item.key }}="
        line: "{{ item.key }}={{ item.value }}"
        create: true
        mode: "0644"
      loop: "{{ limits | dict2items }}"
      notify: Restart
    - name: List the peers
      ansible.builtin.blockinfile: {path: "{{ conf }}/peers", block: "{{ groups.all | sort | join('\n') }}", create: true, mode: "0644"}
    - name: Record the settings
      ansible.builtin.copy: {content: "{{ {'queues': queues, 'limits': limits} | to_nice_json }}", dest: "{{ release }}/settings.json", mode: "0640"}
    - name: Prepare the spool once
      ansible.builtin.command: {cmd: touch ready, chdir: "{{ root }}/var/spool", creates: "{{ root }}/var/spool/ready"}
    - name: Point at the release
      ansible.builtin.file: {src: "worker-{{ version }}", dest: "{{ root }}/opt/worker", state: link}
    - name: Find the queues that are described
      ansible.builtin.find: {paths: "{{ conf }}/queues", patterns: "*.conf"}
      register: described
    - name: Remove those that are no longer wanted
      ansible.builtin.file: {path: "{{ item }}", state: absent}
      loop: "{{ described.files | map(attribute='path') | sort }}"
      when: (item | basename | splitext | first) not in queues | map(attribute='name')
    - name: Read the settings back
      ansible.builtin.command: cat {{ root }}/opt/worker/settings.json
      register: settings
      changed_when: false
      failed_when: (settings.stdout | from_json).queues | length != queues | length
  handlers:
    - name: Restart
      ansible.builtin.command: touch {{ root }}/var/restarted
