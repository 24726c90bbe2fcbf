setup: |
  useradd -M ann; echo '5 * * * * by hand' | crontab -u ann -
state: |
  crontab -l 2>&1 || true; echo ann:; crontab -u ann -l; cat /etc/cron.d/zz 2>&1 || true
tasks:
  - cron: {name: first, job: /bin/true, minute: 5, hour: "1,2"}
  - cron: {name: second, job: ls, special_time: reboot, disabled: true}
  - {cron: {name: first, job: /bin/false, weekday: MON, backup: true}, ignore: [backup_file]}
  - cron: {name: PATH, env: true, value: /bin}
  - cron: {name: MAILTO, env: true, value: "", insertafter: PATH}
  - cron: {name: TZ, env: true, value: UTC, insertbefore: NOWHERE}
  - cron: {name: PATH, env: true, value: /usr/bin}
  - cron: {name: MAILTO, env: true, state: absent}
  - cron: {name: first, state: absent}
  - cron: {name: adopted, user: ann, minute: 5, job: by hand}
  - cron: {name: filed, cron_file: zz, job: ls}
  - cron: {name: filed, cron_file: zz, user: ann, job: ls}
  - cron: {name: filed, cron_file: zz, state: absent}
  - cron: {name: both, job: ls, special_time: daily, hour: 3}
  - {cron: {name: wrong, job: ls, minute: 99}, unforeseen: true, ignore: [msg, rc, cmd]}
