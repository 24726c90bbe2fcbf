# Both helpers, a become and a background job. The test runs it twice.
- hosts: all
  vars: {dir: "/tmp/{{ inventory_hostname }}", text: "{{ machine }}\nmore\n"}
  tasks:
    - file: {path: "{{ dir }}", state: directory, owner: guest, mode: "0755"}
    - copy: {content: "{{ ansible_facts.machine }}\n", dest: "{{ dir }}/small", force: false}
      become: true
      become_method: su
      become_user: guest
    - lineinfile: {path: "{{ dir }}/small", line: more}
    - get_url: {url: "file://{{ dir }}/small", dest: "{{ dir }}/fetched", checksum: "sha256:{{ text | hash('sha256') }}"}
    - command: {cmd: "truncate -s 5G {{ dir }}/large", creates: "{{ dir }}/large"}
      async: 120
      poll: 1
    - {stat: {path: "{{ dir }}/large", get_checksum: false}, register: large}
    - {stat: {path: "{{ dir }}/small"}, register: small}
    - {slurp: {src: "{{ dir }}/fetched"}, register: fetched}
    - assert:
        that:
          - ansible_facts.machine == machine
          - ansible_facts.processor_vcpus == 1 and ansible_facts.memtotal_mb > 400
          - ansible_facts.eth0.ipv4.address == '10.0.2.15'
          - large.stat.size == 5 * 1024 ** 3
          - small.stat.pw_name == 'guest'
          - fetched.content | b64decode == text
