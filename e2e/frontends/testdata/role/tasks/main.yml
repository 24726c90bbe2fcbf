- name: Write a file
  copy:
    content: hello
    dest: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/hello"
- name: Change every time
  command: "true"
  when: lookup('env', 'RESTLESS') == 'yes'
- debug:
    msg: run by {{ 'muster' if muster_version is defined else 'Ansible' }}
