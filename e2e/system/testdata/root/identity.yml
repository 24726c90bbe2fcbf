setup: |
  hostname web1; printf '# was web1\nold\n' >/etc/hostname; chmod 640 /etc/hostname; echo '127.0.0.1 localhost old web1' >/etc/hosts
  ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime; echo Etc/UTC >/etc/timezone; chmod 664 /etc/timezone
state: |
  hostname; cat /etc/hostname /etc/timezone; stat -c '%n %a' /etc/hostname; readlink /etc/localtime
tasks:
  - {hostname: {name: web1, use: alpine}, ignore: [ansible_facts]}
  - setup: {gather_subset: ["!all", "!min", platform], filter: [ansible_hostname, ansible_nodename]}
  - {community.general.timezone: {name: Europe/Paris}, ignore: [msg]}
  - {community.general.timezone: {name: Nowhere/Near}, ignore: [msg]}
