# Gives a throwaway root the package hello for pacman.
mkdir -p /srv/pacman/hello-1-1 /var/lib/pacman /var/cache/pacman/pkg
cd /srv/pacman
printf 'pkgname = hello\npkgver = 1-1\narch = any\n' >.PKGINFO
printf '%%FILENAME%%\nhello.pkg.tar.gz\n\n%%NAME%%\nhello\n\n%%VERSION%%\n1-1\n\n' >hello-1-1/desc
tar -czf hello.pkg.tar.gz .PKGINFO
tar -czf own.db hello-1-1
printf '[options]\nSigLevel = Never\n[own]\nServer = file:///srv/pacman\n' >/etc/pacman.conf
