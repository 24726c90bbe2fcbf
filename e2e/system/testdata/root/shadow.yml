setup: |
  useradd -M -u 4000 -p '$1$salt$qJH7.N4xYta3aEG/dfqo/0' aged; useradd -M -u 4001 -p '*' star; useradd -M -u 4002 -p '' open
  for name in aged star open; do chage -d 100 $name; done
state: |
  awk -F: '$1 ~ /^(aged|star|open|new.)$/ { print $1, $2, ($3 == 100 ? "old" : "recent") }' /etc/shadow
ignore: [rc, groups, group]
module_defaults:
  user: {create_home: false}
tasks:
  - user: {name: aged, password_lock: true}
  - user: {name: aged, password_lock: false}
  - user: {name: aged, password: $1$salt$qJH7.N4xYta3aEG/dfqo/0, password_lock: true}
  - user: {name: star, password_lock: true}
  - user: {name: open, password_lock: true}
  - user: {name: aged, password: "!!"}
  - user: {name: star, password: "*LK*"}
  - user: {name: aged, password: "*", password_lock: true}
  - user: {name: new1, uid: 4011, password: "!!"}
  - user: {name: new2, uid: 4012, password: ""}
  - user: {name: new3, uid: 4013, password: "!", password_lock: true}
