# Five roles of the shape that public ones have, kept inside each host's own folder.
- name: Configure an application server
  hosts: all
  vars:
    etc: "{{ root }}/etc"
    web_sites:
      - {name: shop, port: 8080, aliases: [store, www]}
      - {name: admin, port: 8081, allow: [10.0.0.0/8]}
      - {name: old, state: absent}
    worker_queues:
      - {name: mail, threads: 4}
      - {name: reports, threads: 1, timeout: 900}
      - {name: thumbnails, threads: 8}
  pre_tasks:
    - name: Require a system that the roles know
      ansible.builtin.assert: {that: "ansible_facts.os_family in ['Debian', 'RedHat']", quiet: true}
  roles: [base, cache, web, worker, logs]
