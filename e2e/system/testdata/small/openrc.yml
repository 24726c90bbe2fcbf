setup: |
  mkdir -p /run/openrc /etc/runlevels/default /etc/runlevels/boot; echo default >/run/openrc/softlevel; echo 'rc_cgroup_mode=none' >>/etc/rc.conf
  printf '#!/sbin/openrc-run\nextra_started_commands=reload\n' >/etc/init.d/zz; chmod +x /etc/init.d/zz
  for verb in start stop reload; do echo "$verb() { echo $verb >>/srv/log; }" >>/etc/init.d/zz; done
  printf '#!/sbin/openrc-run\nstart() { false; }\n' >/etc/init.d/bad; chmod +x /etc/init.d/bad; touch /srv/log; rc-update -u
state: |
  cat /srv/log; find /etc/runlevels /run/openrc/started -type l 2>/dev/null | sort
tasks:
  - setup: {gather_subset: "!all,!min,service_mgr,distribution", filter: [ansible_service_mgr, ansible_distribution, ansible_os_family]}
  - service: {name: zz, state: started}
  - service: {name: zz, enabled: true}
  - service: {name: zz, enabled: true, runlevel: boot}
  - service_facts: {}
  - {service: {name: zz, state: restarted}, repeats: true}
  - {service: {name: zz, state: reloaded}, repeats: true}
  - service: {name: zz, enabled: false, state: stopped}
  - {service: {name: zz, state: reloaded}, repeats: true}
  - {service: {name: bad, state: started}, unforeseen: true, ignore: [msg, cmd, rc]}
  - {service: {name: none, state: started}, ignore: [msg]}
