- hosts: "*-gone"
  gather_facts: false
  tasks:
    - {ping: , ignore_unreachable: true, register: gone}
    - assert: {that: [gone is unreachable, "'no such container' in gone.msg | lower"]}

- hosts: all:!*-gone
  vars:
    file: {dest: /srv/a b, content: "one\n", owner: ops, mode: "0640"}
  tasks:
    - assert: {that: [ansible_facts.user_id == 'root', ansible_facts.system == 'Linux', ansible_facts.hostname | length == 12]}
    - {copy: "{{ file }}", register: first}
    - {copy: "{{ file }}", register: second}
    - lineinfile: {path: /srv/a b, line: two}
    - fetch: {src: /srv/a b, dest: "fetched/{{ inventory_hostname }}", flat: true}
    - {raw: "stat -c '%U %a' '/srv/a b'", register: raw}
    - assert: {that: [first is changed, second is not changed, raw.stdout | trim == 'ops 640', "lookup('file', 'fetched/' ~ inventory_hostname) == 'one\ntwo'"]}

    - name: A module of the full helper
      community.general.ini_file: {path: /srv/a.ini, section: s, option: o, value: v}
    - {command: "cat /srv/a.ini", async: 600, poll: 1, register: job}
    - assert: {that: "'o = v' in job.stdout"}

    - shell: echo "$(id -un) $PWD $A"
      register: other
      remote_user: ops
      vars:
        ansible_docker_working_dir: /srv
        ansible_docker_extra_env: {A: b c}
        ansible_podman_working_directory: /srv
        ansible_podman_extra_env: {A: b c}
    - assert: {that: other.stdout == 'ops /srv b c'}

    - meta: reset_connection
    - {shell: "find /tmp /srv /root -name '*muster*'", register: left}
    - assert: {that: left.stdout == ''}
