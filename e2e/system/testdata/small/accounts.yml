setup: "true"
# As in ansible-core 2.21, a new account has * for a password. In the 2.20 that this is recorded from it has !.
state: |
  grep -h zz /etc/passwd /etc/group; grep zz /etc/shadow | cut -d: -f1,2 | tr '*' '!'; for d in /home/* /srv/*; do [ ! -e $d ] || stat -c '%n %u %g %a' $d; done
ignore: [groups]
tasks:
  - group: {name: zz-a, gid: 3000}
  - group: {name: zz-b, system: true}
  - group: {name: zz-a, gid: 3001}
  - user: {name: zz-one}
  - user: {name: zz-two, uid: 3002, group: zz-a, groups: zz-b, comment: Two, shell: /bin/false, home: /srv/two, password: $6$salt$hash}
  - user: {name: zz-sys, system: true, create_home: false}
  - user: {name: zz-one, groups: [zz-a, zz-b]}
  - user: {name: zz-one, groups: zz-b}
  - user: {name: zz-one, groups: zz-a, append: true}
  - user: {name: zz-one, groups: zz-none}
  - user: {name: zz-one, password: $6$salt$other}
  - user: {name: zz-one, password: $6$salt$third, update_password: on_create}
  - user: {name: zz-two, state: absent, remove: true}
  - user: {name: zz-one, state: absent}
  - group: {name: zz-b, state: absent}
