//go:build privileged

package connection_test

import (
	"testing"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

func run(t *testing.T, conn *connection.Conn, module string, args ...any) *value.Dict {
	t.Helper()
	result, err := conn.Call(t.Context(), &wire.Call{Module: module, Args: value.DictOf(args...)})
	if err != nil {
		t.Fatal(err)
	}
	if value.Truth(result.Values.At("failed")) {
		t.Fatalf("%s: %s", module, value.Repr(result.Values))
	}
	return result.Values
}

func TestIdleHelpersMakeWay(t *testing.T) {
	root, server, b := estate(t)
	asRoot := b.ssh(server, "user", "trusted", "become", true)
	as := func(user string) *connection.Conn {
		return b.ssh(server, "user", "trusted", "become", true, "become_user", user, "become_flags", "-i")
	}
	root.Sh(t, "mount -t tmpfs none /home/plain")
	sh(t, as("plain"), "true")
	sh(t, asRoot, "umount /home/plain")
	run(t, as("plain"), "wait_for", "timeout", 0) // the full helper too
	run(t, asRoot, "user", "name", "plain", "uid", 4321)
	sh(t, as("plain"), "true")
	sh(t, asRoot, "p=mod; user$p -l renamed plain")
	sh(t, as("renamed"), "true")
	run(t, asRoot, "user", "name", "renamed", "state", "absent")
	b.wantTraced("-u root", 1)

	sh(t, b.ssh(server, "user", "asked"), "true")
	sh(t, asRoot, "true")
	sh(t, b.ssh(server, "user", "asked"), "true")
	b.wantTraced("ESTABLISH", 2)
	// sshd may take a moment to follow its session.
	sh(t, asRoot, "for try in $(seq 100); do userdel asked && exit; sleep 0.05; done; exit 1")
}

func TestHelperLeavesAFolderThatIsUnmounted(t *testing.T) {
	root, server, b := estate(t)
	root.Sh(t, "mount -t tmpfs none /tmp")
	conn := b.ssh(server, "user", "trusted", "become", true)
	sh(t, conn, "true")
	run(t, conn, "mount", "path", "/tmp", "state", "unmounted")
}

func TestHelperRemembersNothingOfTheHost(t *testing.T) {
	root, server, b := estate(t)
	root.Sh(t, "usermod -s /bin/bash plain; : >/home/plain/.bashrc")
	conn := b.ssh(server, "user", "plain")
	stamp := func() string {
		run(t, conn, "file", "path", "stamp", "state", "touch", "modification_time", "202001010000.00")
		return sh(t, conn, "date -r stamp +%R")
	}
	stamp()
	root.Sh(t, "ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime")
	if got := stamp(); got != "00:00" {
		t.Errorf("midnight became %s", got)
	}
	for _, setting := range []string{"one", "two"} {
		sh(t, conn, "echo export EDITED="+setting+" >.bashrc")
		wantOutput(t, conn, "echo $EDITED", setting)
	}
	for _, name := range []string{"first.test", "second.test"} {
		root.Sh(t, "echo 127.0.0.1 "+name+" >>/etc/hosts; echo 'hosts: files' >/etc/nsswitch.conf")
		run(t, conn, "wait_for", "host", name, "port", server.Port, "timeout", 1)
	}
	b.wantTraced("ESTABLISH", 1)
}
