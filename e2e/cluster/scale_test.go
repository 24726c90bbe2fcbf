package cluster

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/lang/jinja"
)

var targets = flag.Int("targets", 1000, "how many simulated targets to take through the servers")

// manyTargets simulates its hosts as names for one sshd, so that each zone needs one login. All else is as for real ones.
func (l *lab) manyTargets(t *testing.T) {
	p := l.project(t, map[string]string{
		"hosts": fmt.Sprintf("[a]\na[1:%d]\n[b]\nb[1:%[1]d]\n[a:vars]\nmuster_zone=a\n[b:vars]\nmuster_zone=b\n", *targets/2),
		"site.yml": `
- hosts: all
  tasks:
    - {ping: {data: "{{ inventory_hostname }}"}, register: said}
    - {stat: {path: /}, failed_when: said.ping != inventory_hostname or inventory_hostname == 'b7'}
`})
	began := time.Now()
	console := p.muster(2, "playbook", "site.yml", "--forks", "200", "--result", p.out+"/result")
	took, summary := time.Since(began), p.result(p.out+"/result").TargetSummary
	equal(t, fmt.Sprint(summary.Successful, summary.Failed), fmt.Sprint(*targets-1, 1))

	workflow := []string{"--workflow-id", "muster-" + runID.FindString(console), "--output", "json"}
	contains(t, string(jinja.Must(l.Temporal.Command(append([]string{"workflow", "result"}, workflow...)...).Output())), fmt.Sprint(*targets-1))
	var described struct {
		Info struct{ HistoryLength, HistorySizeBytes json.Number } `json:"workflowExecutionInfo"`
	}
	text := jinja.Must(l.Temporal.Command(append([]string{"workflow", "describe"}, workflow...)...).Output())
	if err := json.Unmarshal(text, &described); err != nil {
		t.Fatal(err)
	}
	// The history has a few events for each worker, and none for a host.
	if events, size := jinja.Must(described.Info.HistoryLength.Int64()), jinja.Must(described.Info.HistorySizeBytes.Int64()); events > 100 || size > 32<<10 {
		t.Errorf("the history has %d events and %d bytes", events, size)
	}
	t.Logf("%d targets took %s, with %d lines of console and a history of %+v", *targets, took, strings.Count(console, "\n"), described.Info)
}
