setup: |
  mkdir -p /srv/repo /srv/got /etc/yum.repos.d /etc/dnf/vars /srv/build; echo 1 >/etc/dnf/vars/releasever; printf '[main]\n' >/etc/dnf/dnf.conf; cd /srv/build
  rm -f /etc/dnf/libdnf5-plugins/local.conf # it would keep each package in a repository of its own
  package() {
    printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%s\n%%description\nt\n%%files\n' "$1" "$2" "$3" >spec
    rpmbuild --quiet -bb --define '_topdir /srv/build' spec
  }
  package zz-lib 1.0; package zz-app 1.0 'Requires: zz-lib'; package zz-app 1.1 'Requires: zz-lib'; package zz-other 1.0 'Provides: zz-virtual'
  package zz-rival 1.0 'Conflicts: zz-other'; package zz-broken 1.0 'Requires: zz-nothing'; package zz-weak 1.0 'Recommends: zz-extra'; package zz-extra 1.0
  package zz-file 1.0; package zz-file 2.0; mv RPMS/noarch/zz-file* /srv; cp RPMS/noarch/* /srv/repo
  echo '<comps><group><id>tools</id><name>Tools</name><packagelist><packagereq type="mandatory">zz-extra</packagereq></packagelist></group></comps>' >comps.xml
  createrepo_c -q -g /srv/build/comps.xml /srv/repo; rpm --initdb
  printf '[local]\nname=Local\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
state: |
  rpm -qa | sort; ls /srv/got
module_defaults:
  dnf: {use_backend: "{{ backend }}"}
tasks:
  - dnf: {update_cache: true}
  - {dnf: {list: repos}, ignore: [results]}
  - debug: {msg: "{{ real1.results | sort(attribute='repoid') }}"}
  - {dnf: {name: zz-app-1.0, disablerepo: local}, ignore: [msg, failures]}
  - dnf: {name: zz-app-1.0}
  - dnf: {name: zz-app}
  - dnf: {list: updates}
  - dnf: {list: zz-lib}
  - dnf: {name: "*", state: latest, exclude: zz-app}
  - dnf: {name: "*", state: latest, security: true}
  - dnf: {name: zz-app, state: latest}
  - dnf: {name: zz-app-1.0}
  - dnf: {name: zz-app-1.0, allow_downgrade: true}
  - dnf: {name: "zz-app >= 1.1"}
  - {dnf: {name: zz-other, state: latest, update_only: true}, ignore: [msg]}
  - {dnf: {name: zz-virtual, update_only: true}, ignore: [msg]}
  - dnf: {name: zz-virtual}
  - dnf: {name: zz-nothing}
  - dnf: {name: zz-nothing, state: absent}
  - dnf: {name: "zz-no*", state: absent}
  - dnf: {name: zz-broken}
  - dnf: {name: zz-broken, skip_broken: true}
  - dnf: {name: zz-rival}
  - dnf: {name: zz-rival, allowerasing: true}
  - dnf: {name: zz-weak, install_weak_deps: false}
  - {dnf: {name: zz-extra, download_only: true, download_dir: /srv/got}, repeats: true}
  - dnf: {name: "@tools"}
  - dnf: {name: "@tools", state: absent}
  - {dnf: {name: /srv/zz-file-1.0-1.noarch.rpm}, unforeseen: true, ignore: [msg, failures, rc, results]}
  - dnf: {name: /srv/zz-file-1.0-1.noarch.rpm, disable_gpg_check: true}
  - {dnf: {name: "{{ web }}/zz-file-2.0-1.noarch.rpm", disable_gpg_check: true}, ignore: [results]}
  - dnf: {name: /srv/zz-file-1.0-1.noarch.rpm, disable_gpg_check: true}
    when: backend == 'dnf4' # with dnf5, Ansible downgrades to a file without allow_downgrade
    ignore: [results]
  - dnf: {name: "zz-[fw]*", state: absent}
  - dnf: {name: zz-app, state: absent}
  - dnf: {autoremove: true}
  - dnf: {name: zz-app, state: latest, best: true}
  - dnf: {name: zz-app, state: absent, autoremove: true}
  - dnf: {list: installed}
