setup: |
  rm -rf /etc/apt/sources.list.d/* /etc/apt/trusted.gpg* /etc/apt/keyrings/*; mkdir -p /etc/apt/trusted.gpg.d /srv/repo; : >/srv/repo/Packages
  echo '# deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list
  echo '# kept' >/srv/linked.list; ln -s /srv/linked.list /etc/apt/sources.list.d/linked.list
state: |
  cd /etc/apt; for f in sources.list sources.list.d/* keyrings/*; do [ ! -f "$f" ] || { stat -c '%n %a' "$f"; grep -v Install-Python "$f" | cut -c-70 | head -n 9; }; done
  gpg --show-keys --with-colons trusted.gpg 2>/dev/null | grep ^fpr || true
  grep -A2 '^Name: zz/' /var/cache/debconf/config.dat || true; grep -xA2 /etc/zz /var/lib/dpkg/diversions || true; ls /etc/zz* 2>/dev/null || true
ignore: [gid, group, mode, owner, size, uid, state]
tasks:
  - apt_repository: {repo: "deb [trusted=yes]  copy:/srv/repo ./"}
  # muster masks the user in the result, since it may be a token.
  - {apt_repository: {repo: "deb [arch=amd64] http://me@example.org/debian stable main", update_cache: false}, ignore: [repo]}
  - apt_repository: {repo: "deb-src http://example.org/debian stable main", filename: named, mode: "0600", update_cache: false}
  - apt_repository: {repo: "deb-src http://example.org/debian stable main", state: absent, update_cache: false}
  - {apt_repository: {repo: "deb [arch=amd64] http://me@example.org/debian stable main", state: absent, update_cache: false}, ignore: [repo]}
  - apt_repository: {repo: "rpm nonsense"}
  - {apt_repository: {repo: "deb-src [trusted=yes] copy:/srv/repo ./", filename: linked, update_cache: false}, ignore: [sources_added]}
  - {apt_repository: {repo: "deb-src [trusted=yes] copy:/srv/repo ./", state: absent, update_cache: false}, ignore: [sources_removed]}
  - {apt_repository: {repo: "deb copy:/srv/missing ./", update_cache_retries: 1, update_cache_retry_max_delay: 0}, unforeseen: true, ignore: [msg]}
  - deb822_repository: {name: one, uris: "http://example.org/debian", suites: [stable], components: [main, contrib], enabled: false, by_hash: true, date_max_future: 5, pdiffs: false, inrelease_path: x}
    ignore: [repo] # Ansible 2.20 adds a field of its own that 2.21 does not
  - {deb822_repository: {name: two, uris: "http://example.org", suites: ./, signed_by: "{{ web }}/keys/test.asc", mode: "0640"}, ignore: [repo]}
  - {deb822_repository: {name: one, uris: "http://example.org", suites: ./, signed_by: "{{ lookup('file', '/srv/keys/test.asc') }}"}, ignore: [repo]}
  - {deb822_repository: {name: two, state: absent}, ignore: [key_filename]}
  - apt_key: {file: /srv/keys/test.asc}
  - {apt_key: {id: "0x2F1203ED", url: "{{ web }}/missing"}, ignore: [before]}
  - apt_key: {id: 0180E88CF33AD57A00BD448282AEEB332F1203ED, state: absent}
  - apt_key: {url: "{{ web }}/keys/test.asc", id: 0180E88CF33AD57A00BD448282AEEB332F1203ED}
  - apt_key: {id: xyz}
  - debconf: {name: zz, question: zz/colour, vtype: string, value: deep blue}
  - debconf: {name: zz, question: zz/sure, vtype: boolean, value: true}
  - debconf: {name: zz, question: zz/some, vtype: multiselect, value: [b, a]}
  - debconf: {name: zz}
  - {copy: {dest: /etc/zz, content: x}, ignore: [src, md5sum]}
  - {community.general.dpkg_divert: {path: /etc/zz, rename: true}, ignore: [commands]}
  - {community.general.dpkg_divert: {path: /etc/zz, holder: zz, divert: /etc/zz.orig}, ignore: [commands, messages, msg]}
  - {community.general.dpkg_divert: {path: /etc/zz, state: absent, rename: true}, ignore: [commands]}
  - {copy: {dest: /etc/zz.distrib, content: "y"}, ignore: [src, md5sum]}
  - {community.general.dpkg_divert: {path: /etc/zz, rename: true}, ignore: [msg, rc, stdout, stderr, cmd]}
