- hosts: all
  gather_facts: false
  tasks:
    - {ansible.windows.win_ping: , register: pinged}
    - {greet: {name: Zoë}, environment: {GREETING: hello}, register: greeted}
    - ansible.windows.win_template: {src: host.j2, dest: "{{ work }}/rendered"}
      loop: [first, again]
      register: rendered
    - ansible.windows.win_copy: {src: /bin/bash, dest: "{{ work }}/sent"}
    - bring: {src: "{{ work }}/sent", dest: "{{ work }}/fetched"}
    - {command: "cmp /bin/bash {{ work }}/fetched", delegate_to: localhost}
    - {ansible.windows.win_shell: "echo a=b", check_mode: true, register: free_form} # to run it takes Windows
    - assert:
        that:
          - pinged.ping == 'pong' and greeted.greeting == 'hello Zoë'
          - free_form is skipped
          - rendered.results | map(attribute='changed') == [true, false]
          - lookup('file', work ~ '/rendered') == 'host target'
