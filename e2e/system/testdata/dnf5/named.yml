# The module under its own name, and rpm 6, which knows a key by its fingerprint.
setup: |
  mkdir -p /srv/repo /etc/yum.repos.d /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever; cd /srv
  printf 'Name: zz\nEpoch: 2\nVersion: 1\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\nt\n%%files\n' >spec
  rpmbuild --quiet -bb --define '_rpmdir /srv/repo' spec; createrepo_c -q repo; rpm --initdb
  printf '[local]\nname=Local\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
state: rpm -qa | sort
tasks:
  - dnf5: {name: zz}
  - dnf5: {list: installed}
  - dnf5: {name: zz, state: absent}
  - rpm_key: {key: /srv/keys/test.asc}
