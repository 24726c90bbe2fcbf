setup: |
  mkdir -p /srv/repo /etc/yum.repos.d /etc/dnf/vars /srv/build; echo 1 >/etc/dnf/vars/releasever; printf '[main]\n' >/etc/dnf/dnf.conf; cd /srv/build
  package() {
    printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%s\n%%description\nt\n%%files\n' "$1" "$2" "$3" >spec
    rpmbuild --quiet -bb --define '_topdir /srv/build' spec
  }
  package zz-lib 1.0; package zz-app 1.0 'Requires: zz-lib'; package zz-app 1.1 'Requires: zz-lib'; package zz-other 1.0 'Provides: zz-virtual'
  cp RPMS/noarch/* /srv/repo; createrepo_c -q /srv/repo; rpm --initdb
state: |
  rpm -qa | sort; cat /etc/yum.repos.d/* 2>/dev/null || true
tasks:
  - yum_repository: {name: local, description: Local, baseurl: "file:///srv/repo", gpgcheck: false, exclude: [a, b], gpgkey: ["file:///a", "file:///b"]}
  - yum_repository: {name: more, file: local, description: More, mirrorlist: "file:///none", enabled: false, priority: 5}
  - yum_repository: {name: more, file: local, state: absent}
  - dnf: {name: zz-app-1.0, use_backend: dnf4}
    ignore: [results]
  - dnf: {name: zz-app, use_backend: dnf4}
  - dnf: {name: zz-app, state: latest, use_backend: dnf4}
    ignore: [results]
  - dnf: {name: zz-app-1.0, use_backend: dnf4}
  - dnf: {name: zz-app-1.0, allow_downgrade: true, use_backend: dnf4}
    ignore: [results]
  - dnf: {name: zz-other, state: latest, update_only: true, use_backend: dnf4}
    ignore: [results]
  - dnf: {name: zz-virtual, use_backend: dnf4}
  - dnf: {name: zz-nothing, use_backend: dnf4}
  - dnf: {list: updates, use_backend: dnf4}
  - dnf: {name: zz-app, state: absent, use_backend: dnf4}
  - dnf: {autoremove: true, use_backend: dnf4}
  - {rpm_key: {key: /srv/keys/test.asc, fingerprint: "0000"}, ignore: [msg]}
  - rpm_key: {key: "{{ web }}/keys/test.asc", fingerprint: 0180E88CF33AD57A00BD448282AEEB332F1203ED}
  - {package_facts: {manager: rpm}, ignore: [ansible_facts]}
  - rpm_key: {key: "2F1203ED", state: absent}
