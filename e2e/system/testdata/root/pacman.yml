setup: |
  mkdir -p /srv/repo /srv/next /srv/build /var/lib/pacman /var/cache/pacman/pkg; cd /srv/build
  # FOLDER NAME VERSION [FIELD VALUE]. Each folder gets a database, as repo-add would make.
  package() {
    rm -rf p; mkdir -p p/etc "db$1/$2-$3-1"; echo "$3" >"p/etc/$2.conf"; file=$2-$3-1-any.pkg.tar.gz
    printf 'pkgname = %s\npkgver = %s-1\narch = any\nsize = 1\nbackup = etc/%s.conf\n' "$2" "$3" "$2" >p/.PKGINFO
    printf '%%FILENAME%%\n%s\n\n%%NAME%%\n%s\n\n%%VERSION%%\n%s-1\n\n%%ARCH%%\nany\n\n' "$file" "$2" "$3" >"db$1/$2-$3-1/desc"
    case $4 in depend) field=DEPENDS ;; group) field=GROUPS ;; *) field=PROVIDES ;; esac
    [ -z "$4" ] || { echo "$4 = $5" >>p/.PKGINFO; printf '%%%s%%\n%s\n\n' $field "$5" >>"db$1/$2-$3-1/desc"; }
    tar -C p -czf "$1/$file" .PKGINFO etc; (cd "db$1"; tar -czf "$1/zz.db" -- *)
  }
  for dir in /srv/repo /srv/next; do
    package $dir zz-lib 1.0; package $dir zz-one 1.0 group zz-tools; package $dir zz-two 1.0 group zz-tools; package $dir zz-broken 1.0 depend zz-nothing
  done
  package /srv/repo zz-app 1.0 depend zz-lib; package /srv/repo zz-other 1.0 provides zz-virtual
  package /srv/next zz-app 1.1 depend zz-lib; package /srv/next zz-other 1.1 provides zz-virtual
  package /srv base 1.0 depend libc; package /srv libc 1.0 provides c=1; package /srv zz-file 1.0; package /srv zz-file 2.0; touch -d 2020-01-01 /srv/repo/zz.db
  printf '[options]\nArchitecture = auto\nSigLevel = Never\n[zz]\nServer = file:///srv/repo\n' >/etc/pacman.conf
  pacman -U --noconfirm --asdeps /srv/libc-*; pacman -U --noconfirm /srv/base-*
state: |
  pacman -Qe 2>/dev/null || true; pacman -Qd 2>/dev/null | sed 's/$/ dependency/'; ls /etc | grep '^zz-.*pac' || true
tasks:
  - {pacman: {update_cache: true}, repeats: true}
  - {pacman: {update_cache: true}, unforeseen: true, repeats: true}
  - {pacman: {update_cache: true, force: true}, repeats: true}
  - pacman: {name: zz-app}
  - pacman: {name: [zz-app, zz-lib], state: installed}
  - {pacman: {name: zz-nothing}, ignore: [cmd]}
  - pacman: {name: zz-nothing, state: absent}
  - {pacman: {name: zz-broken}, ignore: [cmd, rc]}
  - pacman: {name: zz-virtual}
  - pacman: {name: zz/zz-one, reason: dependency}
  - pacman: {name: zz-tools}
  - pacman: {name: [zz-one, zz-lib], reason: explicit}
  - pacman: {name: [zz-one], reason: explicit, reason_for: all}
  - pacman: {name: /srv/zz-file-1.0-1-any.pkg.tar.gz}
  - pacman: {name: /srv/zz-file-2.0-1-any.pkg.tar.gz}
  - pacman: {name: /srv/zz-file-2.0-1-any.pkg.tar.gz, state: latest}
  - pacman: {name: zz-file, state: latest}
  - pacman: {name: zz-app, state: latest}
  - {pacman: {upgrade: true}, ignore: [packages]}
  - {command: {cmd: cp -r /srv/next/. /srv/repo}, repeats: true, unforeseen: true, ignore: [start, end, delta]}
  - {pacman: {name: zz-app, state: latest, update_cache: true}, repeats: true}
  - pacman: {upgrade: true, upgrade_extra_args: --ignore zz-lib}
  - {package_facts: {manager: pacman}}
  - {pacman: {name: zz-lib, state: absent}, unforeseen: true, ignore: [cmd, rc]}
  - pacman: {name: zz-app, state: absent, extra_args: --recursive}
  - pacman: {name: [zz-tools, zz-app], state: removed}
  - pacman: {name: zz-app}
  - {command: {cmd: sed -i s/1/2/ /etc/zz-lib.conf /etc/zz-file.conf /etc/zz-app.conf}, repeats: true, unforeseen: true, ignore: [start, end, delta]}
  - pacman: {name: zz-lib, state: absent, force: true}
  - pacman: {name: zz-app, state: absent, remove_nosave: true}
  - pacman: {name: zz-virtual, state: absent}
  - pacman: {name: zz-file, state: absent}
  - pacman: {name: []}
  - pacman: {upgrade: false}
  - pacman: {name: zz-lib, upgrade: true}
