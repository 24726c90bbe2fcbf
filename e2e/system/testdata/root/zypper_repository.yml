setup: |
  mkdir -p /srv/repo /srv/build /etc/rpm /etc/zypp/repos.d; cd /srv/build; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros; rpm --initdb
  package() {
    printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%s\n%%description\nt\n%%files\n%b\n' "$1" "$2" "$3" "$4" >spec
    rpmbuild --quiet -bb --define '_topdir /srv/build' spec
  }
  package zz-lib 1.0; cp RPMS/noarch/* /srv/repo; createrepo_c -q /srv/repo; cp -r /srv/repo /srv/other
  printf '[filed]\nname=From a file\nbaseurl=file:/srv/other\nenabled=1\ngpgcheck=0\n' >/srv/filed.repo
  mkdir -p /etc/products.d; cp -r /srv/repo /srv/15.6-15
  echo '<product><vendor>zz</vendor><name>zz</name><version>15.6</version><release>0</release><arch>x86_64</arch></product>' >/etc/products.d/baseproduct
  printf '[released]\nbaseurl=file:/srv/$releasever-${releasever_major}\ngpgcheck=0\n' >/etc/zypp/repos.d/released.repo
state: |
  cd /etc/zypp/repos.d; grep -r = . | sort; ls /var/cache/zypp/solv 2>/dev/null | grep -v @System || true
tasks:
  - zypper_repository: {repo: "file:/srv/15.6-15", state: absent}
  - zypper_repository: {name: one, repo: "file:/srv/repo"}
  - zypper_repository: {name: one, repo: "file:/srv/repo/"}
  - zypper_repository: {name: one, repo: "file:/srv/repo", description: The first, priority: 50, autorefresh: false, disable_gpg_check: true}
  - {zypper_repository: {name: one, repo: "file:/srv/repo", autorefresh: false, disable_gpg_check: true, runrefresh: true}}
  - zypper_repository: {name: two, repo: "file:/srv/repo", enabled: false}
  - zypper_repository: {name: one, repo: "file:/srv/repo", disable_gpg_check: true, auto_import_keys: true}
  - zypper_repository: {name: two, repo: "file:/srv/other"}
  - {zypper_repository: {name: two, repo: "file:/srv/repo"}, ignore: [msg, repodata, state]}
  - zypper_repository: {name: two, repo: "file:/srv/repo", overwrite_multiple: true, disable_gpg_check: true}
  - zypper_repository: {repo: /srv/filed.repo}
  - zypper_repository: {repo: /srv/filed.repo, name: other}
  - {zypper_repository: {repo: /srv/none.repo}}
  - zypper_repository: {repo: "*", runrefresh: true}
  - zypper_repository: {repo: "*"}
  - zypper_repository: {repo: "file:/srv/repo"}
  - zypper_repository: {name: one}
  - zypper_repository: {state: absent}
  - zypper_repository: {name: none, state: absent}
  - zypper_repository: {repo: "file:/srv/repo", state: absent}
  - zypper_repository: {name: filed, state: absent}
