setup: "true"
state: |
  for p in iptables ip6tables; do $p-save | grep -v '^[#*]\|ufw\|COMMIT\|ACCEPT \[' | sed 's/ \[.*//'; done
  grep -h '^### tuple\|^ENABLED\|^LOGLEVEL\|^DEFAULT_.*PUT' /etc/ufw/user*.rules /etc/ufw/ufw.conf /etc/default/ufw
ignore: [commands, msg]
tasks:
  - iptables: {chain: INPUT, protocol: tcp, destination_port: 8080, ctstate: [NEW], syn: match, source: "!10.0.0.0/8", jump: ACCEPT, comment: the web}
  - iptables: {chain: INPUT, protocol: udp, destination_ports: [53, "60:70"], reject_with: icmp-port-unreachable, action: insert, rule_num: 1}
  - iptables: {chain: OUTPUT, uid_owner: 4000, limit: 2/min, log_prefix: "seen ", log_level: info}
  - iptables: {table: nat, chain: PREROUTING, in_interface: eth9, protocol: tcp, destination_port: 80, jump: REDIRECT, to_ports: 8080}
  - iptables: {chain: MINE, chain_management: true, ip_version: ipv6}
  - iptables: {chain: MINE, chain_management: true, ip_version: ipv6, state: absent}
  - iptables: {chain: FORWARD, policy: DROP}
  - iptables: {chain: OUTPUT, uid_owner: 4000, limit: 2/min, log_prefix: "seen ", log_level: info, state: absent}
  - {iptables: {chain: INPUT, flush: true}, repeats: true}
  - community.general.ufw: {rule: allow, port: 22, proto: tcp, comment: ssh}
  - community.general.ufw: {rule: deny, from_ip: 192.0.2.0/24, interface: eth9, direction: in, insert: 1}
  - community.general.ufw: {state: enabled}
  - community.general.ufw: {default: reject}
  - community.general.ufw: {rule: deny, from_ip: 192.0.2.0/24, interface: eth9, direction: in, delete: true}
