package cluster

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/service"
)

// heldOnB2 logs a step on each host, and holds b2 in it for good.
const heldOnB2 = `shell: echo begun >> {{ out }}/{{ inventory_hostname }}; while test {{ inventory_hostname }} = b2 -a -d {{ out }}; do sleep 0.2; done`

// lostController kills the one worker that controls some runs, while b2 is in the middle of a command in each. Before that
// b1 has had its turn, and b3 and b4 have not.
func (l *lab) lostController(t *testing.T) {
	const (
		pinned = "- hosts: all\n  strategy: host_pinned\n  tasks:\n    - " + heldOnB2 + "\n"
		moved  = "b1=successful b2=indeterminate b3=successful b4=successful"
		stayed = "b1=successful b2=indeterminate b3=not_started b4=not_started"
		met    = "b1=successful b2=indeterminate b3=failed b4=failed"
	)
	cases := map[string]*struct {
		site, included string
		code           int
		outcomes, said string
		project        *project
		client         *testbed.Process
	}{
		"no tie": {site: pinned + "    - ping:\n", code: 4, outcomes: moved, said: "Another goes on with the hosts that had not started: b3"},
		"serial": {site: "- hosts: all\n  serial: [1, 2]\n  tasks:\n    - " + heldOnB2, code: 4, outcomes: moved, said: "unstarted hosts go on at another"},
		"a whole batch": {
			site: "- hosts: all\n  serial: 1\n  tasks:\n    - " + heldOnB2, code: 4, outcomes: stayed, said: "did not start: the failures passed a play's limit",
		},
		"a failure limit": {
			site: "- hosts: all\n  serial: [1, 2]\n  max_fail_percentage: 40\n  tasks:\n    - " + heldOnB2, code: 4, outcomes: stayed, said: "passed a play's limit",
		},
		"a tie that is seen": {
			site: pinned + "    - debug: {var: hostvars.b1.group_names}\n", code: 1, outcomes: stayed, said: "cannot go on elsewhere: hostvars (site.yml:5) in the play 'all'",
		},
		"a tie that was met": {
			site: pinned + "    - include_tasks: '{{ \"more\" }}.yml'\n", included: "[group_by: {key: done}]", code: 1, outcomes: stayed, said: "group_by (more.yml:1)",
		},
		"a password": {
			site: pinned + "    - debug: {msg: \"{{ lookup('password', 'new') }}\"}\n", code: 1, outcomes: stayed, said: "the controller's files",
		},
		"a command in a lookup": {
			site: pinned + "    - debug: {msg: \"{{ lookup('pipe', 'touch made') }}\"}\n", code: 1, outcomes: stayed, said: "the controller's files",
		},
		"a local connection": {
			site: pinned + "    - {copy: {content: made, dest: '{{ playbook_dir }}/{{ inventory_hostname }}'}, connection: local}\n", code: 1, outcomes: stayed, said: "the controller's files",
		},
		"facts that are gone": {
			site:     pinned + "    - include_tasks: '{{ \"more\" }}.yml'\n",
			included: "[{debug: {msg: '{{ hostvars.b1.x | default(1) }}'}, ignore_errors: true}, ping: {}]", code: 4, outcomes: met, said: "The variables of b1 went with a lost worker",
		},
		"the first of the play": {
			site:     pinned + "    - include_tasks: '{{ \"more\" }}.yml'\n",
			included: "[{ping: {}, when: \"inventory_hostname == ansible_play_hosts[0]\"}]", code: 4, outcomes: met, said: "Who was in the play at this task",
		},
		"a tie that is met": {
			site:     pinned + "    - {include_tasks: '{{ \"more\" }}.yml', when: inventory_hostname != 'b1'}\n",
			included: "[{block: [{ping: {}, delegate_to: b1}], rescue: [ping: {}]}]", code: 4, outcomes: met, said: "delegate_to ties this task",
		},
	}
	doomed := l.StartWorker(t, "lonely", nil, "--zone", "lonely", "--max-runs", "20")
	for _, c := range cases {
		p := l.project(t, map[string]string{"hosts": "b[1:4] muster_zone=b", "site.yml": c.site, "more.yml": c.included})
		p.env = []string{impatient, "MUSTER_CLUSTER_ZONE=lonely"}
		c.project, c.client = p, p.start("playbook", "site.yml", "--forks", "1", "--result", p.out+"/result")
	}
	served := l.project(t, map[string]string{"hosts": "b[1:4] muster_zone=b", "site.yml": pinned})
	s := served.service(impatient, "MUSTER_CLUSTER_ZONE=lonely", "ANSIBLE_FORKS=1")
	run := jinja.Must(s.Execute(bounded(t), jinja.Must(s.Review(bounded(t), service.Request{Playbook: "site.yml"}))))
	served.awaitFile("b2")
	for _, c := range cases {
		c.project.awaitFile("b2")
	}
	l.StartWorker(t, "second", nil, "--zone", "lonely", "--max-runs", "20")
	doomed.Kill()
	equal(t, outcomes(*jinja.Must(run.Wait())), moved)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p := c.project
			p.t = t
			console := p.ends(c.client, c.code)
			contains(t, console, c.said)
			equal(t, outcomes(p.result(p.out+"/result")), c.outcomes)
			for target := range strings.FieldsSeq(c.outcomes) {
				host, outcome, _ := strings.Cut(target, "=")
				if log := p.read(p.out + "/" + host); outcome != "failed" || log != "" { // one may be refused its first task
					equal(t, log, map[bool]string{true: "begun\n"}[outcome != "not_started"])
				}
			}
			var recorded struct {
				Run struct{ Result json.RawMessage }
			}
			shown := p.muster(0, "runs", "show", "--json", runID.FindString(console))
			if err := json.Unmarshal([]byte(shown), &recorded); err != nil {
				t.Fatal(err)
			}
			if c.outcomes == moved {
				contains(t, p.muster(0, "runs", "show", "--host", "b4", runID.FindString(console)), "shell", "changed")
			}
			p.write("recorded", string(recorded.Run.Result))
			equal(t, outcomes(p.result("recorded")), c.outcomes)
		})
	}
}
