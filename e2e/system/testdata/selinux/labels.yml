setup: |
  mkdir -p /srv/t /var/www/html; restorecon -R /srv /var/www; useradd -m ops; echo a >/srv/t/kept; chcon -t etc_t /srv/t/kept
  tar -C /srv -cf /root/t.tar t
state: |
  getenforce; find /srv/t /var/www/html /home/ops/.ssh /home/new /etc/hosts /etc/resolv.conf /etc/sysctl.d/zz.conf -maxdepth 2 ! -name '.bash*' -printf '%p %Z\n' 2>/dev/null | sort
ignore: [src, checksum, md5sum, dest, size, start, end, delta, invocation, key, keyfile]
tasks:
  - setup: {gather_subset: "!all,!min,selinux", filter: ansible_selinux}
  - copy: {dest: /var/www/html/index.html, content: a}
  - file: {path: /var/www/html/index.html, setype: etc_t, seuser: staff_u}
  - file: {path: /var/www/html/index.html, setype: _default, seuser: _default}
  - {file: {path: /var/www/html/index.html, setype: no_such_t}, ignore: [msg, cur_context, new_context, input_was], unforeseen: true}
  - copy: {dest: /srv/t/kept, content: b}
  - lineinfile: {path: /etc/resolv.conf, line: "# more"}
  - copy: {dest: /srv/t/new, content: b, setype: bin_t, selevel: "s0:c1"}
  - file: {path: /srv/t/a/b, state: directory, setype: var_log_t}
  - file: {path: /srv/t/link, src: /srv/t/new, state: link, setype: etc_t, follow: false}
  - file: {path: /srv/t, state: directory, recurse: true, setype: public_content_t, follow: false}
  - {unarchive: {src: /root/t.tar, dest: /var/www/html, remote_src: true}, ignore: [extract_results]}
  - {ansible.posix.authorized_key: {user: ops, key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl}}
  - {ansible.posix.sysctl: {name: vm.swappiness, value: 9, sysctl_file: /etc/sysctl.d/zz.conf}}
  - {user: {name: new}, ignore: [groups]}
  - {copy: {dest: /home/ops/.ssh/config, content: a}, become: true, become_user: ops}
