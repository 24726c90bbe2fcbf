//go:build plugins

// Package plugins runs Python connection, become and cache plugins against real servers.
package plugins

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

var ansible = flag.Bool("ansible", false, "run the playbooks with the lab's Ansible")

// lab returns a file in the folder that prepare has filled.
func lab(t *testing.T, path string) string {
	t.Helper()
	if os.Getenv("PLUGINS_LAB") == "" {
		testbed.Lacks(t, "a lab", "run e2e/plugins/prepare, and set PLUGINS_LAB")
	}
	return filepath.Join(os.Getenv("PLUGINS_LAB"), path)
}

// A play is one run of a playbook in testdata, on one host.
type play struct {
	playbook, hostVars string
	args, env          []string
	byAnsible          bool
	exitCode           int
}

// run returns the output. The playbook knows a folder of its own as work.
func (p play) run(t *testing.T) string {
	t.Helper()
	work := t.TempDir()
	check(t, os.WriteFile(filepath.Join(work, "hosts"), []byte("target "+p.hostVars+"\n"), 0o600))
	playbook, err := filepath.Abs(filepath.Join("testdata", p.playbook))
	check(t, err)
	cmd := exec.CommandContext(t.Context(), lab(t, "bin/ansible-playbook"))
	if !*ansible && !p.byAnsible {
		cmd = exec.CommandContext(t.Context(), filepath.Join(testbed.Programs(t), "muster"), "playbook")
	}
	cmd.Args = append(append(cmd.Args, "-i", "hosts", "-e", "work="+work, playbook), p.args...)
	cmd.Dir, cmd.WaitDelay = work, time.Second
	cmd.Env = append([]string{
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + work, "LC_ALL=C.UTF-8", "MUSTER_PYTHON=" + lab(t, "bin/python"), "MUSTER_HOST_NOTICE=0",
		"ANSIBLE_HOST_KEY_CHECKING=false", "ANSIBLE_DEPRECATION_WARNINGS=false", "ANSIBLE_TIMEOUT=120", "ANSIBLE_SSH_ARGS=-o UserKnownHostsFile=/dev/null",
		"ANSIBLE_PERSISTENT_COMMAND_TIMEOUT=120", "ANSIBLE_PERSISTENT_CONNECT_TIMEOUT=120",
	}, p.env...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != p.exitCode {
		t.Fatalf("want exit code %d, got %v:\n%s", p.exitCode, err, output)
	}
	t.Logf("%s", output)
	return string(output)
}

// wantWay checks the line about the slow way: that it gives a reason or, where that is "", that the helper did the work.
func wantWay(t *testing.T, output, reason string) {
	t.Helper()
	slow := regexp.MustCompile(`Going the slow way.*target \(` + reason).MatchString(output)
	verified := regexp.MustCompile(`[1-9]\d* verified`).MatchString(output)
	if !*ansible && (slow != (reason != "") || verified == slow) {
		t.Errorf("want the slow way for %q:\n%s", reason, output)
	}
}

// unpack puts the files of the lab's Debian packages in a root, and runs none of their scripts.
func unpack(t *testing.T, root *testbed.Root) {
	t.Helper()
	root.Sh(t, "for deb in "+lab(t, "debs")+`/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x -C / --keep-directory-symlink; done; ldconfig`)
}

// serve starts a server, and waits until a probe succeeds.
func serve(t *testing.T, server *exec.Cmd, probe func() *exec.Cmd) {
	t.Helper()
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		said, err := probe().CombinedOutput()
		if err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s does not answer: %v: %s", server, err, said)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
