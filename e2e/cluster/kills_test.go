package cluster

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/testbed"
)

var (
	kills = flag.Int("kills", 1, "at how many random moments to kill each part")
	only  = flag.String("part", "", "the one part to kill: client, relay, controller, postgres or temporal")
)

// simulated gives a project hosts that are this machine, each with a login of its own that costs no handshake.
func (p *project) simulated() {
	p.write(p.out+"/ssh", "#!/bin/sh\nfor line; do :; done\nexec sh -c \"$line\"\n")
	if err := os.Chmod(p.out+"/ssh", 0o755); err != nil {
		p.t.Fatal(err)
	}
	p.write("ansible.cfg", "[defaults]\ninventory = hosts\ngathering = explicit\n[ssh_connection]\nssh_executable = "+p.out+"/ssh\n[muster]\nhost_notice = no\n")
}

// steps is what each host's log holds once it has been through the playbook.
const steps = "1\n2\n3\n4\n"

// ordeal is a cluster whose parts are killed.
type ordeal struct {
	*project
	workers map[string]*testbed.Process
	// args are added to those of each run.
	args []string
}

func (o *ordeal) startWorker(name string) {
	args := []string{"--zone", name[:1], "--max-runs", "0"}
	if name == "controller" {
		args = []string{"--zone", ""}
	}
	o.workers[name] = o.cluster.StartWorker(o.t, name, nil, args...)
}

// TestKills kills each part with SIGKILL at random moments of a rolling update, and starts it again. Whatever the result
// says of a host must be true of its log, in which no step may be twice.
func TestKills(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t)
	o := &ordeal{workers: map[string]*testbed.Process{}, project: newProject(t, c, map[string]string{
		"hosts": "a[1:2] muster_zone=a\nb1 muster_zone=b\na[3:4] muster_zone=a\nb2 muster_zone=b\n",
		"site.yml": `
- hosts: all
  serial: 3
  strategy: "{{ strategy | default('linear') }}"
  tasks:
    - shell: echo 1 >> {{ log }}; sleep 0.1
    - {shell: "echo {{ item }} >> {{ log }}; sleep 0.05", loop: [2, 3]}
    - raw: sleep 0.1; echo 4 >> {{ log }}
  vars: {log: "{{ out }}/{{ round }}-{{ inventory_hostname }}"}
`})}
	o.simulated()
	o.env = []string{"MUSTER_CLUSTER_PATIENCE=5"} // a worker that is only slow may be taken for lost, which no result may suffer from
	for _, name := range []string{"controller", "a1", "a2", "b1"} {
		o.startWorker(name)
	}
	restart := func(name string) func(*testbed.Process) {
		return func(*testbed.Process) {
			o.workers[name].Kill()
			o.startWorker(name)
		}
	}
	span := min(o.undisturbed("first"), o.undisturbed("second"))
	for i, part := range []struct {
		name string
		kill func(client *testbed.Process)
	}{
		{"client", (*testbed.Process).Kill}, {"relay", restart("a1")}, {"controller", restart("controller")},
		{"postgres", func(*testbed.Process) { c.Postgres.Restart(t) }}, {"temporal", func(*testbed.Process) { c.Temporal.Restart(t) }},
	} {
		if *only != "" && *only != part.name {
			continue
		}
		random, seen := rand.New(rand.NewPCG(*seed, uint64(i))), map[string]int{}
		for n := range *kills {
			// Hosts that wait for a fork are the ones that can move when the controller is killed.
			o.args = [][]string{nil, {"-e", "strategy=host_pinned", "--forks", "2"}}[n%2]
			verdict := o.round(fmt.Sprint(part.name, n), time.Duration(random.Int64N(int64(span))), part.kill)
			seen[verdict]++
			t.Log(part.name, n, verdict)
		}
		t.Logf("%s, within %s: %v", part.name, span.Round(time.Millisecond), seen)
	}
}

// undisturbed returns how long a run takes.
func (o *ordeal) undisturbed(round string) time.Duration {
	began := time.Now()
	o.round(round, -1, nil)
	return time.Since(began)
}

// round makes one run, checks it, and says in a word how it went.
func (o *ordeal) round(name string, after time.Duration, kill func(client *testbed.Process)) string {
	pg, t := o.cluster.Postgres, o.t
	testbed.Eventually(t, "all workers are listed", func() bool { return strings.Count(o.muster(0, "cluster", "workers"), "\n") == 1+len(o.workers) })
	before := pg.SQL(t, o.cluster.URL, "SELECT id FROM muster_cluster.topics")
	result := o.out + "/" + name
	client := o.start(append([]string{"playbook", "site.yml", "-e", "round=" + name, "--result", result}, o.args...)...)
	if after >= 0 {
		time.Sleep(after)
		kill(client)
	}
	if code := client.Wait(t); o.read(result) == "" {
		// It was killed, or refused. Then there is a run only if it had come to start the workflow.
		for id := range strings.FieldsSeq(pg.SQL(t, o.cluster.URL, "SELECT id FROM muster_cluster.topics")) {
			if !strings.Contains(before, id) && code < 0 && o.cluster.Temporal.Command("workflow", "describe", "--workflow-id", "muster-"+id).Run() == nil {
				o.start("cluster", "attach", id, "--result", result).Wait(t)
			}
		}
	}
	hosts, verdict := map[string]runresult.Outcome{}, "no run"
	if o.read(result) != "" {
		r := o.result(result)
		for _, target := range r.Targets {
			hosts[target.Host] = target.Outcome
		}
		if verdict = string(r.Status); r.RemoteWorkMayHaveStarted && len(hosts) != 6 {
			t.Errorf("%s has lost targets: %s", name, outcomes(r))
		} else if n := r.TargetSummary.Indeterminate; n > 0 {
			verdict = fmt.Sprint(n, " indeterminate")
		}
	}
	if strings.Contains(client.Output(), "Another goes on") {
		verdict += ", moved"
	}
	// A run that was taken for ended must also have ended by the time that all is over.
	t.Cleanup(func() {
		for _, host := range []string{"a1", "a2", "a3", "a4", "b1", "b2"} {
			log := o.read(result + "-" + host)
			// A zone whose workers are all slow to answer leaves its hosts unreachable, between two steps.
			allowed := map[runresult.Outcome]bool{
				"": log == "", runresult.NotStarted: log == "", runresult.Successful: log == steps,
				runresult.Indeterminate: strings.HasPrefix(steps, log), runresult.Unreachable: strings.HasPrefix(steps, log) && log != steps,
			}
			if !allowed[hosts[host]] {
				t.Errorf("%s, killed after %s: %s is %q, and its log has %q\n%s", name, after, host, hosts[host], log, client.Output())
			}
		}
	})
	return verdict
}
