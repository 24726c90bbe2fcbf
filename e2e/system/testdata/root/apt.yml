setup: |
  rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/apt/lists/* /etc/apt/apt.conf.d/*
  # Only the test's own packages are left to apt, so that nothing of this machine's is upgraded or removed.
  rm -f /var/lib/apt/extended_states /var/lib/dpkg/triggers/[A-Zl]*
  dpkg -s dpkg | grep -E '^(Package|Status|Architecture|Version|Maintainer|Description):' >/srv/status; mv /srv/status /var/lib/dpkg/status
  rm -r /var/lib/dpkg/updates; mkdir /var/lib/dpkg/updates # so that a dpkg that runs on this machine meanwhile does not show through
  mkdir -p /srv/repo; cd /srv/repo
  deb() {
    mkdir -p b/DEBIAN b/etc; rm -f b/etc/*; echo "$1" >"b/etc/$1.conf"; echo "/etc/$1.conf" >b/DEBIAN/conffiles
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nSection: misc\nMaintainer: t <t@example.org>\nDescription: t\n%b' "$1" "$2" "$3" >b/DEBIAN/control
    printf '#!/bin/sh\n/usr/sbin/policy-rc.d 2>/dev/null; [ $? != 42 ] || touch /etc/zz-policy\n' >b/DEBIAN/postinst; chmod 755 b/DEBIAN/postinst
    dpkg-deb -b b "${4:-.}/$1_$2.deb" >/dev/null
  }
  deb zz-lib 1.0; deb zz-app 1.0 'Depends: zz-lib\nRecommends: zz-extra\n'; deb zz-app 1.1~rc1 'Depends: zz-lib\n'; deb zz-app 1.1 'Depends: zz-lib\n'
  deb zz-extra 1.0; deb zz-real 1.0 'Provides: zz-virtual\n'; deb zz-loose 2.0 'Depends: zz-extra\n' ..; deb zz-loose 1.0 '' ..
  for f in *.deb; do dpkg-deb -f "$f"; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$f" "$(stat -c %s "$f")" "$(sha256sum <"$f" | cut -c-64)"; done >Packages
  echo 'deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list
  touch -d 2020-01-01 /var/lib/apt/lists; rm -f /var/lib/apt/periodic/*
state: |
  dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'zz-*' 2>/dev/null | grep -v not-installed || true
  apt_auto=$(grep -B2 'Auto-Installed: 1' /var/lib/apt/extended_states 2>/dev/null | grep Package | sort); echo "automatic: $apt_auto" | xargs
  ls -d /etc/zz-* 2>/dev/null || true; cat /usr/sbin/policy-rc.d* 2>/dev/null | cksum
ignore: [cache_update_time]
tasks:
  - apt: {update_cache: true, cache_valid_time: 3600}
  - apt: {name: zz-app=1.0, install_recommends: false}
  - apt: {name: [zz-app, "zz-app>=0.9"]}
  - apt: {name: zz-nothing}
  - {apt: {name: zz-app=9}, ignore: [msg, rc, cache_updated]}
  - dpkg_selections: {name: zz-app, selection: hold}
  - apt: {upgrade: safe}
    ignore: [msg]
  - dpkg_selections: {name: zz-app, selection: install}
  - dpkg_selections: {name: zz-nothing, selection: hold}
  - apt: {name: "zz-app=1.1~*"}
  - package: {name: zz-app, state: latest}
  - {apt: {name: zz-app=1.0}, ignore: [msg, cache_updated]}
  - apt: {name: zz-app=1.0, allow_downgrade: true, install_recommends: false}
  - {apt: {name: "*", state: latest}, ignore: [msg]}
  - apt: {name: zz-app=1.0, allow_downgrade: true, install_recommends: false}
  - apt: {name: "zz-app=1.*"}
  - apt: {name: zz-real, state: latest, only_upgrade: true}
  - apt: {name: zz-virtual, policy_rc_d: 42}
  - apt: {name: zz-virtual, state: latest}
  - apt: {name: zz-virtual, state: absent}
  - apt: {name: zz-nothing, only_upgrade: true}
  - apt: {name: zz-app=1.0, allow_downgrade: true, install_recommends: false}
  - apt: {name: [zz-app, zz-extra], only_upgrade: true}
  - apt: {name: [zz-app, zz-extra], state: latest, only_upgrade: true}
  - apt: {name: ""}
  - apt: {name: [zz-app, ""]}
  - apt: {name: "zz-app,"}
  - apt: {name: [""], state: absent}
  - apt: {name: []}
  - apt: {name: zz-app, state: absent}
  - apt: {autoremove: true, purge: true}
  - apt: {name: "zz-a*", state: absent, purge: true}
  - apt: {name: "zz-[al][pi]*"}
  - apt: {name: "zz-q*"}
  - apt: {deb: /srv/zz-loose_1.0.deb}
  - apt: {name: zz-extra}
  - apt: {deb: "{{ web }}/zz-loose_2.0.deb"}
  - apt: {deb: /srv/zz-loose_1.0.deb}
  - {package_facts: {manager: apt}, ignore: [ansible_facts]}
  - debug: {msg: "{{ ansible_facts.packages['zz-app'] }}"}
