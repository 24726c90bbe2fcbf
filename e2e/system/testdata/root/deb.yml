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
  deb zz-old 1.0; deb zz-base 1.0; deb zz-mid 1.0 'Depends: zz-base\n'; deb zz-shy 1.0 'Conflicts: zz-bold\n'; deb zz-lib 1.0; deb zz-user 1.0 'Depends: zz-lib (<< 2)\n'
  deb zz-slow 1.0; deb zz-slow 1.1 'Phased-Update-Percentage: 10\n'
  deb zz-rival 1.0 'Conflicts: zz-old\n' ..; deb zz-breaker 1.0 'Breaks: zz-old\n' ..; deb zz-heir 1.0 'Conflicts: zz-old\nReplaces: zz-old\n' ..
  deb zz-bold 1.0 '' ..; deb zz-lib 2.0 '' ..; deb zz-top 1.0 'Depends: zz-mid\n' ..; deb zz-top 2.0 'Depends: zz-mid\n' ..; deb zz-needy 1.0 'Depends: zz-nothing\n' ..
  echo 'quiet "2";' >/etc/apt/apt.conf.d/quiet
  for f in *.deb; do dpkg-deb -f "$f"; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$f" "$(stat -c %s "$f")" "$(sha256sum <"$f" | cut -c-64)"; done >Packages
  echo 'deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list
  touch -d 2020-01-01 /var/lib/apt/lists; rm -f /var/lib/apt/periodic/*
state: |
  dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'zz-*' 2>/dev/null | grep -v not-installed || true
  apt_auto=$(grep -B2 'Auto-Installed: 1' /var/lib/apt/extended_states 2>/dev/null | grep Package | sort); echo "automatic: $apt_auto" | xargs
  ls -d /etc/zz-* 2>/dev/null || true; cat /usr/sbin/policy-rc.d* 2>/dev/null | cksum
ignore: [cache_update_time, cache_updated]
tasks:
  - apt: {name: [zz-old, zz-shy, zz-user, zz-slow=1.0], update_cache: true, cache_valid_time: 3600}
    unforeseen: true
  - apt: {name: zz-slow=1.1}
  - {apt: {name: zz-old, default_release: nowhere}, ignore: [msg]}
  - {apt: {name: zz-nothing, state: absent, default_release: nowhere}, ignore: [msg]}
  - apt: {deb: /srv/zz-rival_1.0.deb}
  - {apt: {deb: /srv/zz-breaker_1.0.deb}, ignore: [msg]}
  - {apt: {deb: /srv/zz-bold_1.0.deb}, ignore: [msg]}
  - {apt: {deb: /srv/zz-lib_2.0.deb}, ignore: [msg]}
  - apt: {deb: /srv/zz-needy_1.0.deb}
  - apt: {deb: /srv/zz-top_1.0.deb}
  - dpkg_selections: {name: zz-top, selection: hold}
  - apt: {deb: /srv/zz-top_2.0.deb}
  - apt: {deb: /srv/zz-top_1.0.deb, allow_downgrade: true}
  - apt: {deb: /srv/zz-heir_1.0.deb}
  - apt: {deb: /srv/zz-bold_1.0.deb, force: true}
  - apt: {deb: /srv/zz-needy_1.0.deb, force: true}
