- hosts: all
  gather_facts: false
  tasks:
    - {ansible.windows.win_ping: , register: pinged}
    - {greet: {name: Zoë}, environment: {GREETING: hello}, register: greeted}
    - ansible.windows.win_template: {src: host.j2, dest: "{{ work }}/rendered"}
      loop: [first, again]
      register: rendered
      when: ansible_connection == "ssh" # the other two move files in ways that take Windows
    - {ansible.windows.win_shell: "echo a=b", check_mode: true, register: free_form} # to run it takes Windows
    - assert:
        that:
          - pinged.ping == 'pong' and greeted.greeting == 'hello Zoë'
          - free_form is skipped
          - rendered is skipped or rendered.results | map(attribute='changed') == [true, false]
          - ansible_connection != 'ssh' or lookup('file', work ~ '/rendered') == 'host target'
