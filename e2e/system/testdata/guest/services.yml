setup: |
  printf '[Service]\nExecStart=/bin/sleep 9999\nExecReload=/bin/true\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/zz.service
  printf '[Service]\nType=oneshot\nExecStart=/bin/false\n' >/etc/systemd/system/broken.service
  ln -s /etc/systemd/system/zz.service /run/zz; cp /etc/systemd/system/zz.service /lib/systemd/system/zy.service; : >/etc/sysctl.conf
state: |
  systemctl show -p Id,ActiveState,UnitFileState zz zy | xargs -n3; uname -n; readlink /etc/localtime; grep -o ^dummy /proc/modules || true
  cat /etc/hostname /etc/sysctl.conf /proc/sys/vm/swappiness /etc/mod*.d/dummy.conf 2>/dev/null || true
ignore: [status]
tasks:
  - systemd: {daemon_reload: true}
  - service: {name: zz, state: started, enabled: true}
  - {systemd_service: {name: zz.service, state: reloaded}, repeats: true}
  - service: {name: zz, state: stopped, enabled: false}
  - {service: {name: zz, state: restarted}, repeats: true}
  - systemd: {name: zy, masked: true}
  - systemd: {name: zy, masked: false, enabled: true, state: started}
  - service: {name: nowhere, state: stopped}
  - {systemd: {name: broken, state: started}, unforeseen: true}
  - {service_facts: {}, ignore: [ansible_facts]}
  - debug: {msg: "{{ ['zz.service', 'broken.service', 'sshd.service', 'getty@.service', 'ufw.service', 'fstrim.service', 'cron'] | map('extract', ansible_facts.services) }}"}
  - hostname: {name: web1.example.org}
  - {community.general.timezone: {name: Europe/Paris}, ignore: [msg]}
  - {community.general.timezone: {name: Nowhere/City}, ignore: [msg]}
  - ansible.posix.sysctl: {name: vm.swappiness, value: 7}
  - ansible.posix.sysctl: {name: vm.swappiness, value: 8, reload: false}
  - ansible.posix.sysctl: {name: vm.swappiness, value: 8, reload: false, sysctl_set: true}
  - {ansible.posix.sysctl: {name: vm.swappiness, value: much, sysctl_set: true}, unforeseen: true}
  - ansible.posix.sysctl: {name: vm.swappiness, state: absent}
  - community.general.modprobe: {name: dummy, params: numdummies=0, persistent: present}
  - community.general.modprobe: {name: dummy, state: absent, persistent: absent}
  - {reboot: {}, repeats: true, ignore: [elapsed]}
  - {wait_for_connection: {}, ignore: [elapsed]}
