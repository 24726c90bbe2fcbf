setup: |
  hostname web1; printf '# was web1\nold\n' >/etc/HOSTNAME; chmod 640 /etc/HOSTNAME; echo '127.0.0.1 localhost web1' >/etc/hosts
  mkdir -p /etc/sysconfig; printf 'A=1\nHOSTNAME=old\n' >/etc/sysconfig/network
  ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime; echo Etc/UTC >/etc/timezone; chmod 664 /etc/timezone
state: |
  hostname; cat /etc/HOSTNAME /etc/sysconfig/network; cat /etc/timezone 2>/dev/null || true; stat -c '%n %a' /etc/HOSTNAME; readlink /etc/localtime
tasks:
  - {hostname: {name: web1, use: sles}, ignore: [ansible_facts]}
  - {hostname: {name: web1, use: redhat}, ignore: [ansible_facts]}
  - setup: {gather_subset: ["!all", "!min", platform], filter: [ansible_hostname, ansible_nodename]}
  - community.general.timezone: {name: Europe/Paris}
  - {community.general.timezone: {name: Nowhere/Near}, ignore: [msg]}
  - file: {path: /etc/timezone, state: absent}
  - community.general.timezone: {name: Europe/Paris}
