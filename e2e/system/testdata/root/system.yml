setup: |
  echo '/dev/root / ext4 defaults 0 1' >/etc/fstab; printf '# limits\nann soft nofile 100 #old\n' >/etc/security/limits.conf
  cp /bin/true /srv/one; cp /bin/true /srv/two; ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime; echo Etc/UTC >/etc/timezone
  printf '# en_GB ISO-8859-1\n# en_US.UTF-8 UTF-8\n' >/etc/locale.gen; rm -f /usr/lib/locale/locale-archive
  cat >/etc/init.d/zz <<'END'
  #!/bin/sh
  ### BEGIN INIT INFO
  # Provides: zz
  # Default-Start: 2 3 4 5
  # Default-Stop: 0 1 6
  ### END INIT INFO
  case $1 in start) touch /run/zz ;; stop) rm /run/zz ;; status) [ -e /run/zz ] || exit 3; exit ;; esac
  echo "$1" >>/run/zz.log
  END
  printf '#!/bin/sh\necho failed!; exit 3\n' >/etc/init.d/broken
  chmod 755 /etc/init.d/zz /etc/init.d/broken; : >/run/zz.log
state: |
  cat /etc/fstab /etc/security/limits.conf /etc/locale.gen /etc/timezone /run/zz.log; readlink /etc/localtime; locale -a
  findmnt -nro TARGET,SOURCE,VFS-OPTIONS | grep ^/srv/ || true; ls -d /srv/m* /etc/rc2.d/*zz 2>/dev/null || true
  getcap /srv/one; update-alternatives --query zz 2>/dev/null || true
tasks:
  - ansible.posix.mount: {path: /srv/mnt, src: scratch, fstype: tmpfs, opts: size=1m, state: mounted}
  - ansible.posix.mount: {path: /srv/mnt, src: scratch, fstype: tmpfs, opts: "size=1m,noexec", state: mounted}
  - {ansible.posix.mount: {path: /srv/mnt, opts: ro, state: remounted}, repeats: true}
  - ansible.posix.mount: {path: /srv/mnt, state: unmounted}
  - ansible.posix.mount: {path: /srv/mnt, state: absent}
  - {ansible.posix.mount: {path: /srv/mbad, src: x, fstype: nosuchfs, state: mounted}, unforeseen: true, ignore: [msg]}
  - {ansible.posix.mount: {path: /srv/my disk, src: brief, fstype: tmpfs, state: ephemeral}, repeats: true, ignore: [dump, passno, fstab]}
  - ansible.posix.mount: {path: /srv/my disk, src: /dev/zz, fstype: xfs, boot: false, passno: 2, state: present}
  - {mount_facts: {sources: static, fstypes: [xf*]}, ignore: [ansible_facts]}
  - debug: {msg: "{{ ansible_facts.mount_points['/srv/my disk'] | dict2items | rejectattr('key', 'search', 'size|block|inode') | items2dict }}"}
  - community.general.pam_limits: {domain: ann, limit_type: soft, limit_item: nofile, value: 50, use_max: true}
  - community.general.pam_limits: {domain: ann, limit_type: soft, limit_item: nofile, value: unlimited, use_max: true, comment: new}
  - community.general.pam_limits: {domain: "*", limit_type: "-", limit_item: core, value: 0, comment: none}
  - community.general.capabilities: {path: /srv/one, capability: cap_net_raw+ep}
  - community.general.capabilities: {path: /srv/one, capability: cap_chown=ep}
  - community.general.capabilities: {path: /srv/one, capability: cap_net_raw, state: absent}
  - community.general.alternatives: {name: zz, link: /usr/bin/zz, path: /srv/one, state: present}
  - community.general.alternatives: {name: zz, path: /srv/two, priority: 10, subcommands: [{name: zy, link: /usr/bin/zy, path: /srv/one}]}
  - community.general.alternatives: {name: zz, path: /srv/two, state: auto}
  - community.general.alternatives: {name: zz, path: /srv/one, state: absent}
  - community.general.alternatives: {name: zz, path: /srv/three}
  - community.general.locale_gen: {name: en_GB}
  - community.general.locale_gen: {name: en_GB, state: absent}
  - {community.general.locale_gen: {name: xx_XX}, ignore: [mechanism, name, output, ubuntu_mode, vars]}
  - {sysvinit: {name: zz, state: started, enabled: true}, ignore: [status]}
  - {sysvinit: {name: zz, state: restarted, sleep: 0}, repeats: true, ignore: [status]}
  - {service: {name: zz, state: stopped, enabled: false, use: sysvinit}, ignore: [status]}
  - service: {name: zz, state: stopped, use: sysvinit}
  - service: {name: zz, use: sysvinit}
  - {sysvinit: {name: broken, state: started}, unforeseen: true, ignore: [cmd]}
  - sysvinit: {name: nowhere, state: started}
