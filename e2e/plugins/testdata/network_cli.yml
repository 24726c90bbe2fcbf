- hosts: all
  gather_facts: false
  tasks:
    - {ansible.netcommon.cli_command: {command: show version}, register: version}
    - ansible.netcommon.cli_config: {config: "router bgp 64500\n bgp router-id 192.0.2.1"}
      loop: [first, again]
      register: generic
    - meta: reset_connection
    # These modules keep the configuration that they have read for as long as their process lives.
    - {cisco.ios.ios_config: &peer {parents: router bgp 64500, lines: [neighbor 192.0.2.7 remote-as 64501]}, check_mode: true, register: check}
    - {cisco.ios.ios_config: *peer, register: first}
    - {cisco.ios.ios_config: *peer, register: again}
    - {cisco.ios.ios_command: {commands: [show running-config]}, register: shown}
    - ansible.netcommon.cli_command: {command: show nonsense}
      vars: {ansible_terminal_stderr_re: [{pattern: "% Unknown command"}]}
      register: wrong
      ignore_errors: true
    - assert:
        that:
          - "'FRRouting' in version.stdout"
          - generic.results | map(attribute='changed') == [true, false]
          - check is changed and first is changed and again is not changed
          - "' bgp router-id 192.0.2.1' in shown.stdout_lines[0]"
          - wrong is failed
