setup: |
  printf '[Service]\nExecStart=/bin/sleep 9999\nExecReload=/bin/true\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/zz.service
  printf '[Service]\nType=oneshot\nExecStart=/bin/false\n' >/etc/systemd/system/broken.service
  cp /etc/systemd/system/zz.service /lib/systemd/system/zy.service; : >/etc/sysctl.conf
state: |
  # Each program costs much under emulation. A unit that runs has a link in /run/systemd/units.
  find /run/systemd/units/*:z?.service /etc/systemd/system/z?.service /etc/systemd/system/*/z?.service /etc/localtime /sys/module/dummy \
    -prune \( -path '/run/*' -print -o -printf '%p %l\n' \) 2>/dev/null || true
  grep -s '' /proc/sys/kernel/hostname /etc/hostname /etc/sysctl.conf /proc/sys/vm/swappiness /etc/mod*.d/dummy.conf || true
ignore: [status]
tasks:
  - service: {name: zz, state: started, enabled: true}
  - {systemd_service: {name: zz.service, state: reloaded}, repeats: true}
  - service: {name: zz, state: stopped, enabled: false}
  - systemd: {name: zy, masked: true}
  - systemd: {name: zy, masked: false, enabled: true, state: started}
  - service: {name: nowhere, state: stopped}
  - {systemd: {name: broken, state: started}, unforeseen: true}
  - {service_facts: {}, ignore: [ansible_facts]}
  - debug: {msg: "{{ ['zz.service', 'broken.service', 'sshd.service', 'getty@.service', 'ufw.service', 'fstrim.service', 'cron'] | map('extract', ansible_facts.services) }}"}
  - hostname: {name: web1.example.org}
  - {community.general.timezone: {name: Europe/Paris}, ignore: [msg]}
  - ansible.posix.sysctl: {name: vm.swappiness, value: 7}
  - ansible.posix.sysctl: {name: vm.swappiness, value: 8, reload: false, sysctl_set: true}
  - {ansible.posix.sysctl: {name: vm.swappiness, value: much, sysctl_set: true}, unforeseen: true}
  - community.general.modprobe: {name: dummy, params: numdummies=0, persistent: present}
  - community.general.modprobe: {name: dummy, state: absent, persistent: absent}
  - {reboot: {}, repeats: true, ignore: [elapsed]}
  - {wait_for_connection: {}, ignore: [elapsed]}
