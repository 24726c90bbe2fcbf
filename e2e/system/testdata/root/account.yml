setup: |
  mkdir -p /srv/skel; rm -rf /etc/skel; cp -r /srv/skel /etc; echo hello >/srv/skel/note; useradd -u 4000 -M bare; groupadd -g 4100 namesake
state: |
  cd /etc; cat passwd group; cut -d: -f1,2,4- shadow
  find /home/ann /home/bare /srv/homes -printf '%p %M %U %G\n' 2>/dev/null | sort
ignore: [rc, groups] # Ansible 2.21 returns the groups that the user is in, and 2.20 the parameter
tasks:
  - group: {name: zops, gid: 4200}
  - group: {name: zops, gid: 4201}
  - group: {name: twin, gid: 4201, non_unique: true}
  - group: {name: sysg, system: true, gid: 777}
  - group: {name: ranged, gid_min: 4300, gid_max: 4310}
  - {group: {name: clash, gid: 4300}, unforeseen: true}
  - group: {name: twin, state: absent}
  - group: {name: twin, state: absent}
  - user: {name: ann, uid: 4001, comment: Ann A, shell: /bin/bash, groups: "zops,sysg", password: $1$salt$qJH7.N4xYta3aEG/dfqo/0}
  - user: {name: ann}
  - user: {name: ann, groups: [ranged], append: true}
  - user: {name: ann, groups: [4201], group: sysg, comment: ""}
  - user: {name: ann, groups: ""}
  - user: {name: ann, groups: nowhere}
  - user: {name: ann, password_lock: true}
  - user: {name: ann, password: $1$other$qJH7.N4xYta3aEG/dfqo/1, password_lock: true}
  - user: {name: ann, password: $1$third$qJH7.N4xYta3aEG/dfqo/1, update_password: on_create}
  - user: {name: ann, password_lock: false}
  - user: {name: ann, expires: 2000000000, password_expire_min: 1, password_expire_max: 90, password_expire_warn: 3}
  - user: {name: ann, expires: -1, password_expire_account_disable: 5}
  - {user: {name: ann, generate_ssh_key: true, ssh_key_type: ed25519}, ignore: [ssh_fingerprint, ssh_public_key]}
  - user: {name: ann, home: /home/bare, move_home: true, uid: 4002}
  - user: {name: ann, state: absent, remove: true, force: true}
  - user: {name: ann, state: absent}
  - user: {name: bare, skeleton: /srv/skel}
  - user: {name: namesake, create_home: false, uid: 4003}
  - user: {name: deep, home: /srv/homes/a/deep, skeleton: /srv/skel, uid_min: 4500, uid_max: 4600, expires: 0}
  - user: {name: shy, uid: 4700, home: /srv/homes/shy, umask: "077", skeleton: /srv/skel}
  - user: {name: daemonic, uid: 778, system: true, create_home: false, group: zops, password: "$1$salt$qJH7.N4xYta3aEG/dfqo/0", password_lock: true}
  - {group: {name: zops, state: absent}, unforeseen: true}
  - group: {name: zops, state: absent, force: true}
