- hosts: all
  gather_facts: false
  tasks:
    - assert: {that: "ansible_facts.kept.word | default('nothing') == had"}
    - set_fact: {kept: {word: "{{ keep }}"}, cacheable: true}
