package scm

import (
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire"
)

// succeeds runs a module in a folder that is its home too, and requires whether it has changed anything.
func succeeds(t *testing.T, dir, name, args string, changed bool) {
	t.Helper()
	result := Modules().Run(t.Context(), &wire.Call{Module: name, Args: moduletest.YAML(t, args), Dir: dir, Env: []string{"HOME=" + dir, "no_proxy=127.0.0.1"}})
	if said := value.Repr(result.Values); result.Values.Has("failed") || value.Truth(result.Values.At("changed")) != changed || strings.Contains(said, "sesame") {
		t.Fatalf("%s: %s", args, said)
	}
}

// The repository top has mid beside it as a submodule, which has low. The netrc has another account at their server.
func TestRelativeSubmodulesGetCredentialsOutsideTheirArguments(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git")
	dir := t.TempDir()
	const tools = `export HOME=$PWD
		publish() { git -C $1 add .; git -C $1 commit -qm $2; git -C $1 update-server-info; }
		`
	moduletest.Sh(t, dir, tools+`git config --global user.name a; git config --global user.email a@a
		echo machine 127.0.0.1 login other password theirs >.netrc
		for name in low mid top; do git init -qb main $name; echo 1 >$name/x; done
		add() { git -C $1 -c protocol.file.allow=always submodule -q add $PWD/$2 $2; git config -f $1/.gitmodules submodule.$2.url ../../$2/.git; }
		publish low 1; add mid low; publish mid 1; add top mid; publish top 1`)
	server := testbed.StartPrivateServer(t, "sesame-git", map[string]string{"": "ann:a sesame-git", "/": "bob:sesame-git"}, http.FileServer(http.Dir(dir)))
	converge := func(login, content string) {
		t.Helper()
		at := strings.Replace(server.URL, "//", "//"+login+"@", 1)
		succeeds(t, dir, "git", "{dest: w, repo: '"+at+"/top/.git'}", true)
		succeeds(t, dir, "git", "{dest: w, repo: '"+at+"/top/.git'}", false)
		got := moduletest.Sh(t, dir, "cat w/mid/low/x; cd w/.git; sed -n 's/.url = //p' config modules/mid/config modules/mid/modules/low/config")
		if want := content + strings.ReplaceAll("\n@/top/.git\n@/mid/.git\n@/mid/.git\n@/low/.git\n@/low/.git\n", "@", at); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	converge("ann:a%20sesame-git", "1")
	moduletest.Sh(t, dir, tools+"echo 2 >low/x; publish low 2; git -C mid/low pull -q; publish mid 2; git -C top/mid pull -q --no-recurse-submodules; publish top 2")
	converge("bob:sesame-git", "2")
}

// startSvnserve returns the address of a server for the repositories in a folder.
func startSvnserve(t *testing.T, dir string) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File() // whatever fails here, the client says so
			serve := exec.CommandContext(t.Context(), "svnserve", "--inetd", "--root", dir)
			serve.Stdin, serve.Stdout = socket, socket
			go func() { _, _, _ = serve.Run(), socket.Close(), conn.Close() }()
		}
	}()
	return listener.Addr().String()
}

func TestSubversionGetsAPasswordOutsideItsArguments(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "svn", "svnadmin", "svnserve")
	dir := t.TempDir()
	server := startSvnserve(t, dir)
	repo := "svn://ann:open%2Fsesame@" + server + "/r"
	// The working copy theirs has the password in its URL, as Ansible leaves it.
	moduletest.Sh(t, dir, `svnadmin create r; svn -q mkdir -m 1 file://$PWD/r/a; svn -q copy -m 2 file://$PWD/r/a "file://$PWD/r/b c"
		printf '[general]\nanon-access = none\npassword-db = passwd\n' >r/conf/svnserve.conf; printf '[users]\nann = open/sesame\n' >r/conf/passwd
		printf '#!/bin/sh\necho "$*" >>arguments; exec svn "$@"\n' >svn; chmod +x svn
		svn -q checkout --non-interactive --no-auth-cache --username ann --password open/sesame `+repo+`/a theirs`)
	for _, step := range []struct {
		dest, path, url string
		changed         bool
	}{
		{"ours", "/a", "svn://" + server + "/r/a", true},
		{"ours", "/a", "svn://" + server + "/r/a", false},
		{"theirs", "/a", repo + "/a", false},
		{"theirs", "/b c", repo + "/b%20c", true},
	} {
		succeeds(t, dir, "subversion", "{executable: "+dir+"/svn, dest: "+step.dest+", repo: '"+repo+step.path+"'}", step.changed)
		if got := moduletest.Sh(t, dir, "svn info --show-item url "+step.dest+"; ! grep sesame arguments"); got != step.url+"\n" {
			t.Errorf("%+v: the URL is %s", step, got)
		}
	}
}
