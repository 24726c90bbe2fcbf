package cluster

import (
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// impatient has a lost worker noticed soon, and still leaves a busy machine time for its heartbeats.
const impatient = "MUSTER_CLUSTER_PATIENCE=10"

// lostRelay kills the worker of a host in the middle of a command, and of another that is waiting for its batch.
func (l *lab) lostRelay(t *testing.T) {
	p := l.project(t, map[string]string{"hosts": "busy muster_zone=doomed\nother muster_zone=b\nidle muster_zone=doomed\nnever muster_zone=nowhere\n", "site.yml": `
- hosts: busy,other,idle
  tasks: [ping: {}]
- hosts: all
  serial: [2, 2]
  tasks:
    - ` + held + `
      ignore_unreachable: true
    - shell: echo next >> {{ out }}/{{ inventory_hostname }}
`})
	doomed := l.StartWorker(t, "doomed", nil, "--zone", "doomed", "--max-runs", "0")
	p.env = append(p.env, impatient)
	client := p.start("playbook", "site.yml", "--result", p.out+"/result")
	p.awaitFile("busy")
	doomed.Kill()
	l.StartWorker(t, "heir", nil, "--zone", "doomed", "--max-runs", "0")
	client.Await(t, "The worker doomed was lost while the task ran")
	p.write(p.out+"/go", "")
	console := p.ends(client, 4)
	contains(t, console, "nothing more is run on it", "No worker of this release listens for the zone nowhere")
	equal(t, outcomes(p.result(p.out+"/result")), "busy=indeterminate other=successful idle=successful never=unreachable")
	equal(t, p.read(p.out+"/busy")+p.read(p.out+"/idle"), "begun\nbegun\nnext\n")
	contains(t, p.muster(0, "runs", "show", runID.FindString(console)), "1 indeterminate")
}

// controllerLostEarly freezes a worker while it reads the inventory, and lets it wake when another has made the run.
func (l *lab) controllerLostEarly(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": `[{hosts: b1, tasks: [shell: "echo ran >> {{ out }}/b1"]}]`, "slow.sh": `#!/bin/sh
test -z "$HOLD" || { touch "$HOLD/reading"; until test -e "$HOLD/go"; do test -d "$HOLD" || exit; sleep 0.05; done; }
echo '{"_meta": {"hostvars": {}}}'`})
	frozen := l.StartWorker(t, "frozen", []string{"HOLD=" + p.out}, "--zone", "cold")
	p.env = []string{impatient, "MUSTER_CLUSTER_ZONE=cold"}
	client := p.start("playbook", "site.yml", "-i", "hosts", "-i", "slow.sh")
	p.awaitFile("reading")
	frozen.Signal(syscall.SIGSTOP)
	l.StartWorker(t, "awake", nil, "--zone", "cold")
	p.ends(client, 0)
	p.write(p.out+"/go", "")
	frozen.Signal(syscall.SIGCONT)
	frozen.Await(t, "Control failed")
	equal(t, p.read(p.out+"/b1"), "ran\n")
}

// drain has a worker that is told to stop finish its run first.
func (l *lab) drain(t *testing.T) {
	p := l.project(t, map[string]string{"hosts": "one muster_zone=leaving", "site.yml": "- hosts: one\n  tasks:\n    - " + held + "\n    - ping:\n"})
	worker := l.StartWorker(t, "leaving", nil, "--zone", "leaving")
	p.env = []string{"MUSTER_CLUSTER_ZONE=leaving"}
	client := p.start("playbook", "site.yml")
	p.awaitFile("one")
	worker.Signal(syscall.SIGTERM)
	worker.Await(t, "finishing")
	p.write(p.out+"/go", "")
	p.ends(client, 0)
	p.ends(worker, 0)
	testbed.Eventually(t, "it is no longer listed", func() bool { return !strings.Contains(p.muster(0, "cluster", "workers"), "leaving") })
}
