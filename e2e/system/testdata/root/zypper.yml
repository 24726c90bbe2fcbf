setup: |
  mkdir -p /srv/repo /srv/build /etc/rpm /etc/zypp/repos.d; cd /srv/build; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros; rpm --initdb
  package() {
    printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%s\n%%description\nt\n%%files\n%b\n' "$1" "$2" "$3" "$4" >spec
    rpmbuild --quiet -bb --define '_topdir /srv/build' spec
  }
  package zz-lib 1.0; package zz-app 1.0 'Requires: zz-lib'; package zz-app 1.1 'Requires: zz-lib'; package zz-other 1.0 'Provides: zz-virtual'
  package zz-broken 1.0 'Requires: zz-nothing'; package zz-weak 1.0 'Recommends: zz-extra'; package zz-extra 1.0; package zz-rival 1.0 'Conflicts: zz-other'
  package patterns-zz 1.0 'Provides: pattern() = zz'
  package zz-script 1.0 '' '%post -p <lua>\nerror("no")'
  package zz-file 1.0; mv RPMS/noarch/zz-file* /srv; cp RPMS/noarch/* /srv/repo; createrepo_c -q /srv/repo
  printf '[local]\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/zypp/repos.d/local.repo; zypper -q refresh
state: |
  rpm -qa | sort
tasks:
  - zypper: {name: zz-app=1.0}
  - zypper: {name: [zz-app, zz-lib], update_cache: true}
  - zypper: {name: zz-app, state: latest}
  - zypper: {name: zz-app<1.1}
  - zypper: {name: "*", state: latest}
  - zypper: {name: zz-app=1.0, state: installed}
  - zypper: {name: "*", state: dist-upgrade, allow_vendor_change: true, replacefiles: true, extra_args: --allow-arch-change}
  - zypper: {name: zz-app, state: dist-upgrade}
  - zypper: {name: "*", state: absent}
  - zypper: {name: zz-nothing}
  - zypper: {name: zz-nothing, simple_errors: true, quiet: false}
  - zypper: {name: zz-nothing, state: absent}
  - zypper: {name: zz-broken}
  - zypper: {name: zz-virtual}
  - zypper: {name: zz-rival, force_resolution: true}
  - zypper: {name: [zz-weak, -zz-rival], disable_recommends: false}
  - zypper: {name: /srv/zz-file-1.0-1.noarch.rpm, disable_gpg_check: true}
  - {zypper: {name: zz-file, force: true}}
  - zypper: {name: zz, type: pattern}
  - zypper: {name: "*", type: patch, state: latest}
  - zypper: {name: zz-app, state: absent, clean_deps: true}
  - zypper: {name: [zz-weak, zz-app, zz-file], state: removed, extra_args_precommand: --no-refresh}
  - zypper: {name: []}
  - zypper: {name: zz-script, skip_post_errors: true}
