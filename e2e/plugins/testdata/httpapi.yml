- hosts: all
  gather_facts: false
  tasks:
    - ansible.netcommon.restconf_config: {path: /data/system, method: put, content: "{{ {'system': {'contact': 'ann'}} | to_json }}"}
      loop: [first, again]
      register: edits
    - {ansible.netcommon.restconf_get: {path: /data/system}, register: got}
    - assert:
        that:
          - edits.results | map(attribute='changed') == [true, false]
          - got.response.system.contact == 'ann'
