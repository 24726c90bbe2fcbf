package faults

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestSignals(t *testing.T) {
	const hang = "touch {{ lab }}/out/{{ inventory_hostname }}.began; sleep 1000 & wait"
	for name, c := range map[string]struct {
		signal syscall.Signal
		code   int
		task   string
	}{
		"Ctrl-C":             {syscall.SIGINT, 99, "shell: " + hang},
		"SIGTERM":            {syscall.SIGTERM, 99, "shell: " + hang},
		"SIGKILL":            {syscall.SIGKILL, -1, "shell: " + hang},
		"Ctrl-C in a loop":   {syscall.SIGINT, 99, `{shell: "{{ item }}", loop: ["` + hang + `", "touch {{ lab }}/out/next"]}`},
		"Ctrl-C in a script": {syscall.SIGINT, 99, "script: script.sh {{ lab }}/out/{{ inventory_hostname }}.began"},
		"Ctrl-C in validate": {syscall.SIGINT, 99, `copy: {content: x, dest: "{{ lab }}/out/file", validate: "sh -c '` + hang + `' %s"}`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.write("script.sh", "#!/bin/sh\ntouch $1; sleep 1000")
			cmd := l.command("", l.pair(""), c.task, last)
			l.check(cmd.Start())
			for _, host := range []string{"victim", "bystander"} {
				l.awaitFile(l.path("out/" + host + ".began"))
			}
			l.check(cmd.Process.Signal(c.signal))
			l.wantExit(cmd, c.code)
			l.wantTidy("bystander.began victim.began")
		})
	}
}

func TestClosedOutput(t *testing.T) {
	l := newLab(t)
	reader, writer, err := os.Pipe()
	l.check(err)
	defer writer.Close()
	reader.Close()
	cmd := l.command("", l.pair(""), "ping:", last)
	cmd.Stdout = writer
	l.run(141, cmd)
	l.wantTidy("bystander victim")
}

// TestMoreForksThanOpenFiles has room for three logins at a time, and wants ten.
func TestMoreForksThanOpenFiles(t *testing.T) {
	l := newLab(t)
	var inventory string
	var hosts []string
	for i := range 10 {
		hosts = append(hosts, fmt.Sprint("host", i))
		inventory += fmt.Sprintf("%s %s ansible_ssh_timeout=%d\n", hosts[i], l.server.Vars(), 60+i)
	}
	l.run(0, l.command("ulimit -n 54", inventory, "raw: 'true'", "ping:", last))
	l.wantTidy(strings.Join(hosts, " "))
}

// Each fork may run a command on the controller, or on one host that all delegate to, which has limits of its own.
func TestMoreCommandsThanOpenFiles(t *testing.T) {
	for name, c := range map[string]struct{ before, task string }{
		"a lookup":     {"ulimit -n 54", `debug: {msg: "{{ lookup('pipe', 'sleep 0.1') }}"}`},
		"on localhost": {"ulimit -n 54", "{command: sleep 0.1, delegate_to: localhost}"},
		"on one host":  {"", "{command: sleep 0.1, delegate_to: victim}"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			shell := l.write("sh", `#!/bin/sh`+"\n"+`ulimit -n 54; exec /bin/sh "$@"`)
			l.run(0, l.command(c.before, l.pair("ansible_shell_executable="+shell)+"host[1:40]\n", c.task))
			l.wantTidy("")
		})
	}
}
