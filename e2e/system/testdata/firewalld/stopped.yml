setup: "true"
# Ansible drops <forward/> from each zone that it writes by itself.
state: |
  cd /etc/firewalld/zones; for f in *.xml; do [ ! -f "$f" ] || grep -v 'description>\|xml v\|<forward/>' "$f" | sed "s/^/$f /"; done
tasks:
  - ansible.posix.firewalld: {service: http, state: enabled}
  - ansible.posix.firewalld: {service: http, state: enabled, permanent: true}
  - ansible.posix.firewalld: {service: https, state: enabled, permanent: true, immediate: true}
  - ansible.posix.firewalld: {service: ftp, state: enabled, permanent: true, immediate: true, offline: true}
  - ansible.posix.firewalld: {service: ftp, state: enabled, offline: true}
  - ansible.posix.firewalld: {service: http, state: disabled, permanent: true, offline: true}
  - ansible.posix.firewalld: {port: 81/tcp, zone: dmz, state: enabled, permanent: true, offline: true}
  - ansible.posix.firewalld: {interface: eth7, zone: dmz, state: enabled, permanent: true, offline: true}
  - ansible.posix.firewalld: {interface: eth7, zone: work, state: enabled, permanent: true, offline: true}
  - ansible.posix.firewalld: {masquerade: true, state: enabled, permanent: true, offline: true}
  - ansible.posix.firewalld: {zone: mine, state: present, permanent: true, offline: true}
  - ansible.posix.firewalld: {zone: mine, target: DROP, state: enabled, permanent: true, offline: true}
