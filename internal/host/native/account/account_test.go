package account

import (
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
)

// These change no account. What changes accounts is tested in e2e/system.

func TestRefusals(t *testing.T) {
	for _, name := range []string{"", "-r", "a:b", "a\nroot"} {
		if checkName(name) == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
	if (password{Password: new("x\nroot:y")}).checkHash(nil) == nil {
		t.Error("a hash that would set root's password too was accepted")
	}
}

func TestABadKeyTypeFailsBeforeAnyChange(t *testing.T) {
	testbed.Need(t, "ssh-keygen")
	// The stand-ins keep the machine's accounts safe, and leave a mark if they are run.
	const given = `mkdir bin; ln -s $(which ssh-keygen) bin; for p in useradd usermod; do printf '#!/bin/sh\n: >ran\n' >bin/$p; chmod +x bin/$p; done`
	bad := func(name, args string) moduletest.Case {
		return moduletest.Case{Name: name, Given: given, Env: []string{"PATH=$DIR/bin"}, Fails: "unknown key type", Unforeseen: true,
			Task: "user: {generate_ssh_key: yes, ssh_key_type: nosuch, " + args + "}", Differs: "Ansible changes the account first"}
	}
	moduletest.Conform(t, Modules(), []moduletest.Case{bad("new", "name: no-such-user"), bad("existing", "name: root, comment: other")})
}

func TestPlausibleHash(t *testing.T) {
	for hash, want := range map[string]bool{
		"*": true, "!": true, "secret": false, "$6$salt$short": false, "$y$j9T$salt$abc./": true, "$y$j9T$salt$a+b": false,
		"$6$salt$" + strings.Repeat("a", 86): true,
	} {
		if plausibleHash(hash) != want {
			t.Errorf("plausibleHash(%q) is not %v", hash, want)
		}
	}
}

func TestUnlockingNeverEmptiesAPassword(t *testing.T) {
	if differences := (password{Lock: new(false)}).hashDifference("ann", "!", shadowUtils); differences != nil {
		t.Errorf("got %v", differences)
	}
}

func TestBusyBoxRefusesWhatItCannotChange(t *testing.T) {
	u := user{Name: "ann", State: "present", UID: new(int64(7))}
	_, err := u.Compare(userState{User: &inspect.User{}, suite: busyBox})
	if err == nil || !strings.Contains(err.Error(), "uid") {
		t.Errorf("got %v", err)
	}
	if got := value.Repr(value.Of([]string{busyBox.program("groupdel"), libuser.program("useradd")})); got != "['delgroup', 'luseradd']" {
		t.Errorf("got %s", got)
	}
}
