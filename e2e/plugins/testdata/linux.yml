- hosts: all
  gather_facts: false
  become: true
  vars: {ansible_python_interpreter: /usr/bin/python3}
  tasks:
    - {command: id -un, register: who}
    - copy: {content: "{{ who.stdout }}\n", dest: /etc/made, mode: "0644"}
    - {ping: , become: false}
