- hosts: all
  gather_facts: false
  tasks:
    - {ansible.windows.win_ping: , register: pinged}
    - {greet: {name: Zoë}, environment: {GREETING: hello}, register: greeted}
    - ansible.windows.win_template: {src: host.j2, dest: "{{ work }}/rendered"}
      loop: [first, again]
      register: rendered
    - assert:
        that:
          - pinged.ping == 'pong' and greeted.greeting == 'hello Zoë'
          - rendered.results | map(attribute='changed') == [true, false]
          - lookup('file', work ~ '/rendered') == 'host target'
