//go:build privileged

package system

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// Each package manager stands behind a script that notes its arguments, and the server lets nobody in without the password.
// It is the proxy of dnf and zypper too.
// The run is planned first, which must foresee what they do.
func TestCredentialsInAURLReachNoArguments(t *testing.T) {
	t.Parallel()
	dir, programs := t.TempDir(), testbed.Programs(t)
	root := testbed.NewRoot(t, dir, programs)
	var proxied sync.Map
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.IsAbs() {
			proxied.Store(path.Base(r.URL.Path)+" "+r.Header.Get("Proxy-Authorization"), nil)
		}
		if _, password, _ := r.BasicAuth(); password != "open/sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="packages"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(root.Path("/srv"))).ServeHTTP(w, r)
	}))
	defer web.Close()
	write(t, dir+"/play.yml", `- hosts: localhost
  gather_facts: false
  environment: {PIP_BREAK_SYSTEM_PACKAGES: 1, PIP_DISABLE_PIP_VERSION_CHECK: 1, no_proxy: 127.0.0.1}
  tasks:
    - dnf: {name: "{{ web }}/noarch/one-1-1.noarch.rpm", disable_gpg_check: true}
      environment: {no_proxy: ""}
    - zypper: {name: "{{ web }}/noarch/two-1-1.noarch.rpm", disable_gpg_check: true}
    - zypper_repository: &repo {name: own, repo: "{{ web }}/noarch", description: Ours, priority: 7, disable_gpg_check: true, autorefresh: false, runrefresh: true}
    - {zypper_repository: *repo, register: again, failed_when: again is changed or again is failed}
    - pacman: {name: "{{ web }}/three.pkg.tar.gz"}
    - pip: {name: [four, "{{ web }}/five/five-1-py3-none-any.whl"], executable: pip3, extra_args: "-i {{ web }}"}
`)
	root.Sh(t, `mkdir -p /srv /etc/dnf/vars /etc/rpm /etc/zypp/repos.d /var/lib/pacman /var/cache/pacman/pkg; cd /srv
		echo 1 >/etc/dnf/vars/releasever; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros; rpm --initdb
		printf '[main]\nproxy = `+web.URL+`\nproxy_username=dnf\nproxy_password=a@b\n' >/etc/dnf/dnf.conf
		mkdir -p /etc/sysconfig /root; printf 'PROXY_ENABLED="yes"\nHTTP_PROXY="`+web.URL+`"\n' >/etc/sysconfig/proxy; echo '--proxy-user "zypp:c"' >/root/.curlrc
		for name in one two; do
			printf 'Name: %s\nVersion: 1\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\nt\n%%files\n' $name >spec
			rpmbuild --quiet -bb --define '_rpmdir /srv' spec
		done
		createrepo_c -q noarch
		for name in base three; do printf 'pkgname = %s\npkgver = 1-1\narch = any\n' $name >.PKGINFO; tar -czf $name.pkg.tar.gz .PKGINFO; done
		printf '[options]\nSigLevel = Never\n' >/etc/pacman.conf; pacman -U --noconfirm base.pkg.tar.gz
		for name in four five; do
			info=$name-1.dist-info; mkdir $info $name; : >$info/RECORD; printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1\n' $name >$info/METADATA
			printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL; python3 -m zipfile -c $name/$name-1-py3-none-any.whl $info
		done
		for name in dnf zypper pacman pip3 rpm; do
			printf '#!/bin/sh\necho "$0 $*" >>/var/log/arguments\nexec /usr/bin/%s "$@"\n' $name >/usr/local/bin/$name; chmod +x /usr/local/bin/$name
		done`)
	root.Sh(t, "cd "+dir+"; HOME=/root PATH=/usr/local/bin:/usr/bin:/bin "+programs+"/muster apply --yes play.yml -e web="+strings.Replace(web.URL, "//", "//ann:open%2Fsesame@", 1))
	if got := root.Sh(t, "rpm -q one two; pacman -Q three; /usr/bin/python3 -m pip freeze | grep -Ec '^(four|five)\\b'"); got != "one-1-1.noarch\ntwo-1-1.noarch\nthree 1-1\n2\n" {
		t.Errorf("installed are:\n%s", got)
	}
	for file, login := range map[string]string{"one-1-1.noarch.rpm": "dnf:a@b", "two-1-1.noarch.rpm": "zypp:c"} {
		if _, found := proxied.Load(file + " Basic " + base64.StdEncoding.EncodeToString([]byte(login))); !found {
			t.Errorf("%s did not come through its package manager's proxy", file)
		}
	}
	if got := root.Sh(t, "grep -o '^/usr/local/bin/[a-z]*' /var/log/arguments | sort -u | wc -l; grep -rs sesame /var/log/arguments /var/log/dnf* /var/log/zypp* /var/log/pacman.log /var/lib/muster-undo-0 || true"); got != "5\n" {
		t.Errorf("want the arguments of 5 programs, and no password in a log:\n%s", got)
	}
}
