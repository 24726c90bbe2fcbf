//go:build frontends

package frontends

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A jobEvent is what AWX shows and counts of an event.
type jobEvent struct {
	Event string
	Data  struct {
		Playbook, Play, Role, Task, Host string
		Pattern                          string `json:"play_pattern"`
		Action                           string `json:"task_action"`
		Resolved                         string `json:"resolved_action"`
		Path                             string `json:"task_path"`
		IgnoreErrors                     bool   `json:"ignore_errors"`
		Res                              struct {
			Changed  bool
			RC, Item any
		}
		OK, Changed, Failures, Dark, Skipped, Rescued, Ignored, Processed map[string]int
		Artifacts                                                         map[string]any `json:"artifact_data"`
	} `json:"event_data"`
}

// job runs the project through ansible-runner, and returns the events in order by host. Those of no host are under "".
func (d desk) job(t *testing.T, code int, name string, more ...string) map[string][]jobEvent {
	t.Helper()
	root := os.Getenv("RUNNER_ROOT") + "/usr"
	runner := []string{"PYTHONPATH=" + root + "/lib/python3/dist-packages", root + "/bin/ansible-runner"}
	d.run(t, code, slices.Concat(runner, []string{"run", ".", "-p", "site.yml", "--ident", name}, more)...)
	paths, _ := filepath.Glob(filepath.Join(d.dir, "artifacts", name, "job_events", "*.json"))
	ordered := make([]jobEvent, len(paths)+1)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil || strings.Contains(string(content), "hunter2") {
			t.Fatalf("%v, or a secret, in %s", err, content)
		}
		var e struct {
			jobEvent
			Counter int
		}
		if err := json.Unmarshal([]byte(strings.ReplaceAll(string(content), d.dir, "")), &e); err != nil {
			t.Fatal(err)
		}
		ordered[e.Counter] = e.jobEvent
	}
	events := map[string][]jobEvent{}
	for _, e := range ordered {
		if strings.HasPrefix(e.Event, "playbook_") || strings.HasPrefix(e.Event, "runner_") { // the rest is console text
			events[e.Data.Host] = append(events[e.Data.Host], e)
		}
	}
	return events
}

func TestRunnerSeesAnsiblesEvents(t *testing.T) {
	t.Parallel()
	d := withMuster(t, "job")
	got, want := d.job(t, 2, "whole"), withAnsible(t, "job").job(t, 2, "whole")
	if diff := cmp.Diff(want, got); diff != "" || len(got["one"]) < 20 {
		t.Errorf("%d events of one host (-Ansible +muster):\n%s", len(got["one"]), diff)
	}
	if ran, _ := os.ReadFile(filepath.Join(d.dir, "project", "one.out")); string(ran) != "muster" {
		t.Errorf("the job was run by %q", ran)
	}
}

// TestRunnerSlices splits a job as AWX does over several machines.
func TestRunnerSlices(t *testing.T) {
	t.Parallel()
	d := withMuster(t, "job")
	for limit, want := range map[string]struct {
		Code         int
		OK, Failures map[string]int
	}{
		"one,three": {0, map[string]int{"one": 9, "three": 9}, map[string]int{}},
		"two":       {2, map[string]int{"two": 8}, map[string]int{"two": 1}},
	} {
		events := d.job(t, want.Code, limit, "--limit", limit)[""]
		stats, got := events[len(events)-1].Data, want
		got.OK, got.Failures = stats.OK, stats.Failures
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", limit, diff)
		}
	}
}
