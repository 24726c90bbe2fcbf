package cluster

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

func (l *lab) attach(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": "- hosts: b1\n  tasks:\n    - " + held + "\n    - fetch: {src: '{{ out }}/b1', dest: got, flat: true}\n"})
	client := p.start("playbook", "site.yml")
	client.Await(t, "TASK")
	client.Kill()
	id := runID.FindString(client.Output())
	p.write(p.out+"/go", "")
	console := p.muster(0, "cluster", "attach", id, "--result", p.out+"/result")
	contains(t, console, "PLAY [b1]", "PLAY RECAP")
	equal(t, outcomes(p.result(p.out+"/result"))+" "+p.read("got"), "b1=successful begun\n")
	equal(t, p.muster(0, "cluster", "attach", id), console)
	contains(t, p.muster(1, "cluster", "attach", "0123456789ab"), "has no run 0123456789ab")

	id = strings.TrimSpace(p.muster(0, "playbook", "site.yml", "--detach"))
	contains(t, p.muster(0, "cluster", "attach", id), "PLAY RECAP")
}

func (l *lab) cancel(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": "- hosts: b1\n  tasks:\n    - shell: echo $$ > {{ out }}/next; mv {{ out }}/next {{ out }}/pid; exec sleep 600\n"})
	client := p.start("playbook", "site.yml", "--result", p.out+"/result")
	p.awaitFile("pid")
	client.Signal(syscall.SIGINT)
	contains(t, p.ends(client, 99), "User interrupted execution")
	result := p.result(p.out + "/result")
	equal(t, string(result.Status)+" "+outcomes(result), "cancelled b1=indeterminate")
	testbed.Eventually(t, "the command has been killed", func() bool { return p.read("/proc/"+strings.TrimSpace(p.read(p.out+"/pid"))+"/cmdline") == "" })
}

func (l *lab) stopAndResume(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": "- hosts: a1,b1\n  serial: 1\n  tasks:\n    - " + held + "\n    - debug: {var: release}\n"})
	client := p.start("playbook", "site.yml", "-e", "release=7", "--result", p.out+"/result")
	p.awaitFile("a1")
	client.Await(t, "TASK")
	id := runID.FindString(client.Output())
	p.muster(0, "runs", "stop", id)
	p.write(p.out+"/go", "")
	p.ends(client, 15)
	equal(t, outcomes(p.result(p.out+"/result")), "a1=successful b1=not_started")
	console := p.muster(0, "resume", id)
	contains(t, console, "This is the run", `"release": "7"`, "No file that it used has changed")
	equal(t, p.read(p.out+"/a1")+p.read(p.out+"/b1"), "begun\nbegun\n")
}

func (l *lab) prompts(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": `[{hosts: b1, vars_prompt: [{name: word, prompt: Which word}], tasks: [shell: "echo {{ word }} > {{ out }}/word"]}]`})
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	defer terminal.Close()
	cmd := p.command("playbook", "site.yml")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	client := testbed.Start(t, cmd)
	go func() { _, _ = io.Copy(client, screen) }()
	client.Await(t, "Which word: ")
	jinja.Must(screen.WriteString("sesame\n"))
	p.ends(client, 0)
	testbed.Eventually(t, "the recap is shown in colour", func() bool { return strings.Contains(client.Output(), "\x1b[0;32mok=1") })
	equal(t, p.read(p.out+"/word"), "sesame\n")
	equal(t, strings.Contains(client.Output(), "sesame"), false)
}

func (l *lab) schedule(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": `[{hosts: b1, tasks: [shell: "touch {{ out }}/{{ word }}"]}]`})
	contains(t, p.muster(5, "playbook", "site.yml", "--schedule", "often", "--cron", "now and then"), "--cron 'now and then'")
	for _, word := range []string{"first", "second"} {
		p.muster(0, "playbook", "site.yml", "-e", "word="+word, "--schedule", "often", "--cron", "@every 2s")
		p.awaitFile(word)
	}
	testbed.Eventually(t, "the schedule is listed", func() bool { return strings.Contains(p.muster(0, "cluster", "schedules"), "often") })
	p.muster(0, "cluster", "unschedule", "often")
	contains(t, p.muster(5, "cluster", "unschedule", "never"), "has no schedule never")
}

func (l *lab) scheduledPassword(t *testing.T) {
	p := l.project(t, map[string]string{"kept": "sesame\n", "site.yml": `
- hosts: localhost
  tasks:
    - block:
        - copy: {content: "{{ lookup('password', 'kept') }}", dest: "{{ out }}/kept"}
        - copy: {content: "{{ lookup('password', 'new') }}", dest: "{{ out }}/said"}
      rescue:
        - copy: {content: "{{ ansible_failed_result.msg }}", dest: "{{ out }}/said"}
`})
	p.muster(0, "playbook", "site.yml", "--schedule", "password", "--cron", "@every 2s")
	p.awaitFile("said")
	p.muster(0, "cluster", "unschedule", "password")
	equal(t, p.read(p.out+"/kept"), "sesame")
	contains(t, p.read(p.out+"/said"), "each run of this schedule would make another")
}

// secondWorkflow starts a workflow for a request whose run is under way, as one can in Temporal's own interface.
func (l *lab) secondWorkflow(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": "- hosts: b1\n  tasks:\n    - " + held})
	client := p.start("playbook", "site.yml")
	p.awaitFile("b1")
	client.Await(t, "TASK")
	input := fmt.Sprintf(`{"Job": %q, "Zone": "a", "Patience": %d}`, runID.FindString(client.Output()), time.Minute)
	second := testbed.Start(t, l.Temporal.Command("workflow", "execute", "--type", flow.Workflow, "--task-queue", flow.Queue, "--input", input))
	testbed.Eventually(t, "it has ended, or run the task", func() bool { return second.Ended() || p.read(p.out+"/b1") != "begun\n" })
	p.write(p.out+"/go", "")
	p.ends(client, 0)
	equal(t, p.read(p.out+"/b1"), "begun\n")
	contains(t, p.ends(second, 0), `"ExitCode":1`)
}
