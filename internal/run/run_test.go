package run_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/testbed"
)

// operate returns an operator in a project of these files, whose hosts a and b are local, and a way to read the screen.
func operate(t *testing.T, files map[string]string) (*run.Operator, func() string) {
	t.Helper()
	files["hosts"] = "a\nb\n[all:vars]\nansible_connection=local\n"
	files["ansible.cfg"] = "[defaults]\ninventory = hosts\ngathering = explicit\n[muster]\nrecord_path = ./runs.db\n"
	t.Chdir(testbed.Tree(t, files))
	screen := jinja.Must(os.Create(filepath.Join(t.TempDir(), "screen")))
	t.Cleanup(func() { screen.Close() })
	o := &run.Operator{Terminal: terminal.New(t.Context(), screen, screen, screen)}
	if err := o.Configure("ansible.cfg"); err != nil {
		t.Fatal(err)
	}
	return o, func() string { return string(jinja.Must(os.ReadFile(screen.Name()))) }
}

func recorded(t *testing.T, o *run.Operator) []*record.Info {
	t.Helper()
	store := jinja.Must(record.Open(record.OptionsFrom(o.Config)))
	defer store.Close()
	return jinja.Must(store.List(-1))
}

func TestHowARunEnds(t *testing.T) {
	for name, c := range map[string]struct {
		tasks   string
		request run.Request
		code    exit.Code
		// want is the status, stage and outcomes of the result, and runs the number that are recorded.
		want string
		runs int
	}{
		"all is well":      {tasks: "debug:", want: "succeeded complete successful successful", runs: 1},
		"a host fails":     {tasks: "{fail: , when: inventory_hostname == 'b'}", code: exit.HostFailed, want: "failed execution successful failed", runs: 1},
		"review refuses":   {tasks: "debug: {mgs: x}", code: exit.Parser, want: "failed launch not_started not_started", runs: 1},
		"opening fails":    {tasks: "debug:", request: run.Request{Inputs: run.Inputs{ExtraVars: []string{"./x"}}}, code: exit.Options, want: "failed launch", runs: 1},
		"only a listing":   {tasks: "fail:", request: run.Request{List: run.Listing{Tasks: true}}},
		"a wrong gate":     {tasks: "debug:", request: run.Request{FailOn: []string{"drift"}}, code: exit.Options},
		"a second pass":    {tasks: "{debug: , changed_when: true}", request: run.Request{FailOn: []string{"not-idempotent"}}, code: exit.NotIdempotent, want: "succeeded complete successful successful", runs: 2},
		"only a rehearsal": {tasks: "debug:", request: run.Request{Purpose: run.ToRehearse}},
	} {
		t.Run(name, func(t *testing.T) {
			o, screen := operate(t, map[string]string{"site.yml": "- hosts: all\n  tasks:\n  - " + c.tasks})
			c.request.Playbooks = []string{"site.yml"}
			r := run.New(o, c.request)
			code, got := o.Report(r.Do(t.Context())), ""
			if r.Result != nil {
				got = fmt.Sprint(r.Result.Status, " ", r.Result.Stage)
				for _, target := range r.Result.Targets {
					got += " " + string(target.Outcome)
				}
			}
			if runs := len(recorded(t, o)); code != c.code || got != c.want || runs != c.runs {
				t.Errorf("got %d, %q and %d runs, want %d, %q and %d\n%s", code, got, runs, c.code, c.want, c.runs, screen())
			}
		})
	}
}

func TestAPasswordIsFetchedOnceForAllRuns(t *testing.T) {
	o, screen := operate(t, map[string]string{"ask": "#!/bin/sh\necho asked >>log; echo hunter2\n"})
	for range 2 {
		request := run.Request{Adhoc: &run.Adhoc{Pattern: "a", Module: "debug"}, Login: run.LoginSources{BecomeFile: "ask"}}
		request.Vault.Files = []string{"ask"}
		if err := run.New(o, request).Do(t.Context()); err != nil {
			t.Fatal(err, screen())
		}
	}
	if log := string(jinja.Must(os.ReadFile("log"))); log != "asked\nasked\n" {
		t.Errorf("the two passwords took %q", log)
	}
}

func TestWhatIsLeftUnfinished(t *testing.T) {
	const (
		change   = "{debug: , changed_when: true, notify: h}"
		failB    = "{fail: , when: inventory_hostname == 'b'}"
		handlers = "handlers: [{name: h, debug: }]"
	)
	for playbook, want := range map[string]string{
		"[{hosts: all, tasks: [" + change + ", " + failB + "], " + handlers + "}]":                          "b all h",
		"[{hosts: all, force_handlers: true, tasks: [" + change + ", " + failB + "], " + handlers + "}]":    "b all",
		"[{hosts: all, strategy: free, tasks: [" + change + ", " + failB + "], " + handlers + "}]":          "b all h",
		"[{hosts: all, any_errors_fatal: true, tasks: [" + change + ", " + failB + "], " + handlers + "}]":  "a all h, b all h",
		"[{hosts: all, tasks: [" + change + ", meta: flush_handlers, " + failB + "], " + handlers + "}]":    "b all",
		"[{hosts: all, tasks: [" + change + "], handlers: [{listen: h, fail: }]}]":                          "a all h, b all h",
		"[{hosts: all, tasks: [" + change + ", meta: end_host], " + handlers + "}]":                         "",
		"[{hosts: all, tasks: [{debug: , notify: h}, " + failB + "], " + handlers + "}]":                    "b all",
		"[{hosts: all, tasks: [{block: [" + failB + "], rescue: [debug: ]}]}]":                              "",
		"[{hosts: all, serial: 1, tasks: [meta: end_play]}]":                                                "",
		"[{hosts: all, tasks: [" + failB + ", meta: clear_host_errors]}, {hosts: all, tasks: [debug: ]}]":   "b all",
		"[{hosts: b, tasks: [fail: ]}, {name: later, hosts: a, tasks: [debug: ]}]":                          "b b, a later",
		"[{hosts: a, tasks: [group_by: key=g]}, {hosts: b, tasks: [fail: ]}, {hosts: g, tasks: [debug: ]}]": "a g, b b",
		"[{hosts: b, tasks: [fail: ]}, {hosts: nobody, tasks: [debug: ]}]":                                  "b b",
	} {
		o, screen := operate(t, map[string]string{"site.yml": playbook})
		r := run.New(o, run.Request{Playbooks: []string{"site.yml"}})
		_ = o.Report(r.Do(t.Context()))
		var got []string
		for _, u := range r.Result.Unfinished {
			text := u.Host + " " + u.Play
			for _, owed := range u.Owed {
				text += " " + owed.Handler
			}
			got = append(got, text)
		}
		if strings.Join(got, ", ") != want || !r.Result.TargetSummary.Complete || !r.Result.RemoteWorkMayHaveStarted {
			t.Errorf("%s: got %q, want %q\n%s", playbook, got, want, screen())
		}
	}
}
