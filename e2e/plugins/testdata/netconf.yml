- hosts: all
  gather_facts: false
  vars:
    system: urn:ietf:params:xml:ns:yang:ietf-system
  tasks:
    - ansible.netcommon.netconf_config:
        content: <config xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"><system xmlns="{{ system }}"><contact>ann</contact></system></config>
      loop: [first, again]
      register: edits
    - {ansible.netcommon.netconf_get: {source: running, filter: '<system xmlns="{{ system }}"/>'}, register: got}
    - assert:
        that:
          - edits.results | map(attribute='changed') == [true, false]
          - "'<contact>ann</contact>' in got.stdout"
