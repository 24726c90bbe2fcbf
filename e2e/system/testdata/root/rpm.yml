setup: |
  mkdir -p /etc/yum.repos.d; rpm --initdb
state: |
  rpm -qa | sort; cat /etc/yum.repos.d/* 2>/dev/null || true
tasks:
  - yum_repository: {name: local, description: Local, baseurl: "file:///srv/repo", gpgcheck: false, exclude: [a, b], gpgkey: ["file:///a", "file:///b"]}
  - yum_repository: {name: more, file: local, description: More, mirrorlist: "file:///none", enabled: false, priority: 5}
  - yum_repository: {name: more, file: local, state: absent}
  - {rpm_key: {key: /srv/keys/test.asc, fingerprint: "0000"}, ignore: [msg]}
  - rpm_key: {key: "{{ web }}/keys/test.asc", fingerprint: 0180E88CF33AD57A00BD448282AEEB332F1203ED}
  - {package_facts: {manager: rpm}, ignore: [ansible_facts]}
  - rpm_key: {key: "2F1203ED", state: absent}
