setup: |
  mkdir -p /srv/repo /srv/got /etc/yum.repos.d /etc/dnf/vars /srv/build; echo 1 >/etc/dnf/vars/releasever; printf '[main]\ndebuglevel=0\ncolor=always\nbest=True\n' >/etc/dnf/dnf.conf; cd /srv/build
  rm -f /etc/dnf/libdnf5-plugins/local.conf # it would keep each package in a repository of its own
  package() {
    printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%s\n%%description\nt\n%%files\n' "$1" "$2" "$3" >spec
    rpmbuild --quiet -bb --define '_topdir /srv/build' spec
  }
  for name in zz-a zz-b yy-a xx-a ww-a vv-a; do package $name 1.0; package $name 2.0; done
  package zz-c 1.0; package yy-b 1.0; package uu-old 1.0; package uu-new 1.0 'Obsoletes: uu-old'; mv RPMS/noarch/uu-old* /srv; cp RPMS/noarch/* /srv/repo
  echo '<comps><group><id>tools</id><name>Tools</name><packagelist><packagereq type="mandatory">ww-a</packagereq></packagelist></group></comps>' >comps.xml
  createrepo_c -q -g /srv/build/comps.xml /srv/repo; rpm --initdb; rpm -i /srv/uu-old* /srv/repo/??-a-1.0*
  printf '[local]\nname=Local\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
state: |
  rpm -qa | sort
module_defaults:
  dnf: {use_backend: "{{ backend }}"}
tasks:
  - dnf: {name: zz-b-1.0}
  - {dnf: {name: "zz*", state: latest}, ignore: [results]}
  - dnf: {name: "yy*"}
  - dnf: {name: "yy*", state: latest, update_only: true}
  - dnf: {name: "xx-a >= 1.0"}
  - dnf: {name: "xx-a >= 1.0", state: latest}
  - dnf: {name: "@tools"}
  - dnf: {name: "@tools", state: latest}
  - dnf: {name: /srv/repo/vv-a-2.0-1.noarch.rpm, state: latest, update_only: true, disable_gpg_check: true}
  - dnf: {name: uu-new}
  - dnf: {name: "tt*", state: latest}
