setup: |
  ip link set lo up; mkdir -p /run/dbus; dbus-daemon --system --fork </dev/null >/dev/null 2>&1
  setsid firewalld --nofork </dev/null >/dev/null 2>&1 &
  until firewall-cmd -q --state; do sleep 0.2; done
state: |
  cd /etc/firewalld/zones; for f in *.xml; do [ ! -f "$f" ] || grep -v 'description>\|xml v' "$f" | sed "s/^/$f /"; done
  firewall-cmd --list-all-zones | awk '/^[a-z]/ { zone = $1; next } zone ~ /^(public|dmz|mine)/ && NF { print zone, $0 }'
tasks:
  - ansible.posix.firewalld: {service: http, state: enabled}
  - ansible.posix.firewalld: {service: http, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {service: http, state: disabled, permanent: true}
  - ansible.posix.firewalld: {service: http, state: disabled}
  - {ansible.posix.firewalld: {service: nothing, state: enabled}, unforeseen: true, ignore: [msg]}
  - {ansible.posix.firewalld: {service: http, zone: nowhere, state: enabled}, ignore: [msg]}
  - ansible.posix.firewalld: {service: http, state: present}
  - ansible.posix.firewalld: {port: 8000-8010/tcp, zone: dmz, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {port: 8005/tcp, zone: dmz, state: enabled}
  - ansible.posix.firewalld: {port: 53/udp, state: enabled, timeout: 3600}
  - ansible.posix.firewalld: {port: "80", state: enabled}
  - ansible.posix.firewalld: {port: 80/tcp, service: http, state: enabled}
  - ansible.posix.firewalld: {protocol: ospf, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {rich_rule: rule family=ipv4 source address=192.0.2.1 service name=ftp accept, state: enabled, permanent: true, immediate: true}
  - {ansible.posix.firewalld: {rich_rule: rule nonsense, state: enabled}, ignore: [msg]}
  - ansible.posix.firewalld: {source: 192.0.2.0/24, zone: dmz, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {source: 192.0.2.0/24, zone: dmz, state: disabled}
  - ansible.posix.firewalld: {interface: eth7, zone: dmz, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {interface: eth7, zone: public, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {interface: eth7, zone: public, state: disabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {icmp_block: echo-request, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {icmp_block_inversion: true, zone: dmz, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {masquerade: true, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {masquerade: false, state: enabled}
  - ansible.posix.firewalld: {masquerade: false, state: disabled}
  - ansible.posix.firewalld: {forward: false, zone: dmz, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {port_forward: [{port: 443, proto: tcp, toport: 8443}], state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {port_forward: [{port: 80, proto: udp, toport: 81, toaddr: 192.0.2.9}], state: enabled}
  - ansible.posix.firewalld: {port_forward: [{port: 1, proto: tcp, toport: 2}, {port: 3, proto: tcp, toport: 4}], state: enabled}
  - ansible.posix.firewalld: {zone: mine, state: present}
  - ansible.posix.firewalld: {zone: mine, state: present, permanent: true}
  - ansible.posix.firewalld: {zone: mine, target: DROP, state: enabled, permanent: true}
  - ansible.posix.firewalld: {zone: mine, target: "%%REJECT%%", state: present, permanent: true}
  - ansible.posix.firewalld: {zone: mine, target: "%%REJECT%%", state: absent, permanent: true}
  - ansible.posix.firewalld: {zone: mine, target: DROP, state: enabled}
  - ansible.posix.firewalld: {zone: mine, state: absent, permanent: true}
  - ansible.posix.firewalld: {zone: other, state: enabled, permanent: true}
  - ansible.posix.firewalld: {state: enabled}
