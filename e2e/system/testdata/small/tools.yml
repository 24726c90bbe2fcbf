setup: |
  adduser -D ops; echo ops:word | chpasswd; adduser -D other; mkdir -m 777 /srv/t /srv/out; echo 'ALL ALL=(ALL) ALL' >/etc/sudoers; chmod 440 /etc/sudoers
  cd /srv; echo a >t/a; tar -czf t.tgz t
state: |
  cd /srv; find t out -type f -exec stat -c '%n %U %a %s' {} + | sort
ignore: [src, start, end, delta]
tasks:
  - copy: {dest: /srv/t/b, content: b, owner: ops, mode: "0600"}
  - lineinfile: {path: /srv/t/b, line: c, validate: grep -q c %s}
  - {command: {cmd: id -un}, become: true, become_user: other, become_exe: sudo-rs, repeats: true, unforeseen: true}
  - getent: {database: passwd, key: ops}
  - file: {path: /srv/t, state: absent}
