setup: |
  for name in zx zy zz; do
    printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' >/lib/systemd/system/$name.service; systemctl -q enable $name
  done
  systemctl -q mask zy zz
state: |
  find /etc/systemd/system -name 'z?.service' -printf '%p %l\n' | sort
ignore: [status]
module_defaults:
  systemd: {masked: false}
  systemd_service: {masked: false}
tasks:
  - systemd: {name: zz, masked: false, enabled: false}
  - systemd: {name: zx, masked: true, enabled: false}
  - systemd: {name: zx, masked: false, enabled: true}
  - service: {name: zy, enabled: false, use: systemd}
