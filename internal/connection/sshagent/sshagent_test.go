package sshagent

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func TestOffer(t *testing.T) {
	testbed.Need(t, "ssh-keygen", "ssh-agent")
	a, err := Open(t.Context(), Auto, "ssh-agent", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	sshAdd := func(args ...string) error {
		cmd := exec.Command("ssh-add", args...)
		cmd.Env = []string{"SSH_AUTH_SOCK=" + a.Socket}
		return cmd.Run()
	}
	for _, c := range []struct{ options, passphrase string }{{"-t ed25519", ""}, {"-t ecdsa -a 1", "sesame"}, {"-t rsa -b 1024 -m PEM", "sesame"}} {
		path := t.TempDir() + "/key"
		if out, err := exec.Command("ssh-keygen", append(strings.Fields(c.options), "-N", c.passphrase, "-f", path)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		pem, _ := os.ReadFile(path)
		for _, text := range []string{string(pem), string(pem), "\ufeff" + strings.ReplaceAll(strings.TrimSpace(string(pem)), "\n", "\r\n")} {
			file, err := a.Offer(text, c.passphrase)
			if err != nil || sshAdd("-T", file) != nil || sshAdd("-D") != nil {
				t.Errorf("%s: the agent cannot sign with it: %v", c.options, err)
			}
		}
		if _, err := a.Offer(string(pem), ""); (err != nil) != (c.passphrase != "") {
			t.Errorf("%s without a passphrase: %v", c.options, err)
		}
	}
	if _, err := a.Offer("hunter2", ""); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("text that is no key gave %v", err)
	}
}

func TestAProgramThatIsNoAgent(t *testing.T) {
	for _, program := range []string{"no-such-program", "false", "echo"} {
		if _, err := Open(t.Context(), Auto, program, 0); err == nil || !strings.Contains(err.Error(), program) {
			t.Errorf("%s gave %v", program, err)
		}
	}
}
