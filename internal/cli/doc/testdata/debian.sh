# Gives a throwaway root the package hello for apt and pip, two services, and a locale to generate.
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/* /etc/apt/apt.conf.d/* /var/lib/dpkg/updates /var/lib/dpkg/triggers/[A-Zl]*
mkdir -p /var/lib/dpkg/updates /srv/debs/hello/DEBIAN /srv/wheels/hello-1.0.dist-info
dpkg -s dpkg | grep -E '^(Package|Status|Architecture|Version|Maintainer|Description):' >/srv/status
mv /srv/status /var/lib/dpkg/status

cd /srv/debs
printf 'Package: hello\nVersion: 1.0\nArchitecture: all\nMaintainer: t <t@example.org>\nDescription: t\n' >hello/DEBIAN/control
dpkg-deb -b hello hello.deb
printf '%s\nFilename: ./hello.deb\nSize: %s\nSHA256: %s\n' "$(dpkg-deb -f hello.deb)" "$(stat -c %s hello.deb)" "$(sha256sum <hello.deb | cut -c-64)" >Packages
echo 'deb [trusted=yes] copy:/srv/debs ./' >/etc/apt/sources.list
rm -f /var/lib/apt/periodic/*
touch -d 2020-01-01 /var/lib/apt/lists

cd /srv/wheels
printf 'Metadata-Version: 2.1\nName: hello\nVersion: 1.0\n' >hello-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >hello-1.0.dist-info/WHEEL
: >hello-1.0.dist-info/RECORD
python3 -m zipfile -c hello-1.0-py3-none-any.whl hello-1.0.dist-info
printf '[global]\nno-index = true\nfind-links = /srv/wheels\ndisable-pip-version-check = true\n' >/etc/pip.conf

rm -f /sbin/init /etc/init.d/* /etc/rc?.d/* # systemd has not booted this root, so service is to use the scripts
cat >/etc/init.d/app <<'END'
#!/bin/sh
### BEGIN INIT INFO
# Provides: app
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in start) touch /run/app ;; stop) rm -f /run/app ;; status) [ -e /run/app ] || exit 3 ;; esac
END
chmod 755 /etc/init.d/app
printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' >/lib/systemd/system/worker.service

echo '# en_GB ISO-8859-1' >/etc/locale.gen
echo '127.0.0.1 localhost web1' >/etc/hosts
