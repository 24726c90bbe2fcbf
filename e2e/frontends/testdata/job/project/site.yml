- name: Front
  hosts: all
  gather_facts: true
  gather_subset: ['!all', '!min']
  roles: [web]
  tasks:
    - name: Loop
      debug: {msg: "{{ item }}"}
      loop: [a, b]
      when: item == 'a'
    - name: Skip
      command: 'true'
      when: false
    - name: Ignored
      command: 'false'
      ignore_errors: true
    - name: Secret
      command: echo hunter2
      no_log: true
    - block:
        - fail: {msg: rescued}
      rescue:
        - include_tasks: more.yml
    - set_stats: {data: {answer: 42}, aggregate: false}
    - name: Fail one
      fail: {msg: no good}
      when: inventory_hostname == 'two'
- name: Nobody
  hosts: nobody
