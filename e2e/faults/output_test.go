package faults

import (
	"os"
	"syscall"
	"testing"
)

// A terminal sends its signals to the whole group of processes, which includes ssh and a local helper.
func TestIgnoredSignalsStayIgnored(t *testing.T) {
	l := newLab(t)
	wait := "shell: touch {{ lab }}/{{ inventory_hostname }}.began; until [ -e {{ lab }}/go ]; do sleep 0.02; done"
	child := `debug: {msg: "{{ lookup('pipe', 'kill -HUP $$; kill -INT $$; echo survived') }}"}`
	cmd := l.command("trap '' HUP INT", l.pair("ansible_connection=local"), wait, child, last)
	l.check(cmd.Start())
	l.awaitFile(l.path("victim.began"))
	l.awaitFile(l.path("bystander.began"))
	l.check(syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP))
	l.check(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	l.write("go", "")
	l.wantExit(cmd, 0)
	l.wantTidy("bystander victim")
}

func TestSignalWhileNothingReads(t *testing.T) {
	l := newLab(t)
	reader, writer, err := os.Pipe()
	l.check(err)
	defer reader.Close()
	defer writer.Close()
	cmd := l.command("", l.pair(""), "ping:", `debug: {msg: "{{ 'x' * 2000000 }}"}`, last)
	cmd.Stdout, cmd.Stderr = writer, writer
	l.check(cmd.Start())
	for seen := make([]byte, 1); seen[0] != 'x'; {
		_, err := reader.Read(seen)
		l.check(err)
	}
	l.check(cmd.Process.Signal(syscall.SIGTERM))
	l.wantExit(cmd, 99)
	l.wantTidy("")
}
