package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/service"
)

func (p *project) service(env ...string) *service.Service {
	cmd := p.command()
	return &service.Service{Binary: cmd.Path, Dir: p.dir, Env: append(cmd.Env, env...)}
}

// story returns a run's events and its result, without its id and the times.
func story(t *testing.T, run *service.Run) (text string) {
	for e := range run.Events(bounded(t), service.Detail, 0) {
		e.RunID, e.Time = "", time.Time{}
		text += string(jinja.Must(json.Marshal(e))) + "\n"
	}
	return text
}

func (l *lab) service(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": `
- hosts: a1,b1
  serial: 1
  roles: [installed]
  tasks:
    - copy: {content: "{{ word }}", dest: "{{ out }}/{{ inventory_hostname }}", mode: "0600"}
    - set_stats: {data: {last: "{{ inventory_hostname }}"}, aggregate: false}
`})
	p.env = append(p.env, "ANSIBLE_ROLES_PATH="+testbed.Tree(t, map[string]string{"installed/tasks/main.yml": "- ping:"}))
	p.env = append(p.env, "MUSTER_UNDO_DIR="+t.TempDir())
	// Each call is made by another worker than the one before.
	l.StartWorker(t, "service", nil, "--zone", "service")
	first, second, here := p.service(), p.service("MUSTER_CLUSTER_ZONE=service"), p.service("MUSTER_CLUSTER=")
	ctx := bounded(t)
	request := func(word string) service.Request {
		return service.Request{Playbook: "site.yml", SecretVariables: service.Variables{"word": word}, Reports: map[string]json.RawMessage{"last": []byte("{}")}}
	}
	review := jinja.Must(first.Review(ctx, request("one")))
	told := story(t, jinja.Must(second.Execute(ctx, review)))
	contains(t, told, `"status":"succeeded"`, `"last":"b1"`)
	equal(t, told, story(t, jinja.Must(here.Execute(ctx, jinja.Must(here.Review(ctx, request("two")))))))
	contains(t, story(t, jinja.Must(first.Execute(ctx, review))), `"type":"joined"`)
	equal(t, p.read(p.out+"/b1"), "two")

	plan := jinja.Must(second.Plan(ctx, jinja.Must(first.Review(ctx, request("three")))))
	equal(t, plan.Changes && p.read(p.out+"/b1") == "two", true)
	applied := jinja.Must(first.Apply(ctx, plan, service.ApplyOptions{Lock: "off"}))
	if !strings.Contains(story(t, applied), `"status":"succeeded"`) {
		t.Fatal(p.muster(0, "runs", "show", applied.ID()))
	}
	equal(t, p.read(p.out+"/b1"), "three")

	p.muster(0, "undo", "--yes", "--lock=off", applied.ID())
	equal(t, p.read(p.out+"/b1"), "two")

	code := func(_ any, err error) service.Code {
		if refused, ok := errors.AsType[*service.ServiceError](err); ok {
			return refused.Code
		}
		return ""
	}
	review = jinja.Must(first.Review(ctx, request("four")))
	p.write("another", "file")
	equal(t, code(second.Execute(ctx, review)), service.FilesChanged)
	equal(t, code(p.service("MUSTER_CLUSTER_ZONE=nowhere").Review(ctx, request("five"))), service.Unavailable)
}

// oneAddress has hosts of two zones, which all the lab's hosts are, at one address. Neither's plan may build on the other's.
func (l *lab) oneAddress(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": `[{hosts: "a1,b1", serial: 1, tasks: [copy: {content: new, dest: "{{ out }}/file", mode: "0644"}]}]`})
	s := p.service()
	plan := jinja.Must(s.Plan(bounded(t), jinja.Must(s.Review(bounded(t), service.Request{Playbook: "site.yml"}))))
	var report planreport.Report
	jinja.Check(json.Unmarshal(plan.Report, &report))
	first := report.Tasks[0].Groups[0]
	equal(t, fmt.Sprintf("%s %s", first.Kind, first.Hosts), fmt.Sprintf("%s [a1 b1]", planreport.Certain))
}
