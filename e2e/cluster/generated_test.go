package cluster

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the first generated playbook, and of the moments at which to kill")
	cases = flag.Uint64("cases", 2, "how many playbooks to generate")
)

func (l *lab) generated(t *testing.T) {
	eachGenerated(t, func(t *testing.T, c *generate.Case) {
		p := l.project(t, nil)
		p.env = append(p.env, "ANSIBLE_STDOUT_CALLBACK=json")
		equal(t, p.changes(c, []string{"a1", "b1"}), p.changes(c, []string{"a1", "b1"}, "--cluster="))
	})
}

func eachGenerated(t *testing.T, test func(*testing.T, *generate.Case)) {
	for n := *seed; n < *seed+*cases; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) { test(t, generate.New(n, generate.Options{})) })
	}
}

// changes runs a generated playbook with a fresh tree for each host, and describes each task's result and those trees.
func (p *project) changes(c *generate.Case, hosts []string, args ...string) (text string) {
	p.t.Helper()
	root := p.out + "/trees"
	defer func() {
		_ = exec.Command("chmod", "-R", "u+rwx", root).Run() // or it cannot be removed
		os.RemoveAll(root)
	}()
	for _, host := range hosts {
		if err := c.WriteTree(filepath.Join(root, host)); err != nil {
			p.t.Fatal(err)
		}
	}
	if err := c.WriteProject(p.dir); err != nil {
		p.t.Fatal(err)
	}
	cmd, out := p.command(append([]string{"playbook", "site.yml", "-l", strings.Join(hosts, ","), "-e", `{root: "` + root + `/{{ inventory_hostname }}"}`}, args...)...), &bytes.Buffer{}
	cmd.Stdout = out
	testbed.Start(p.t, cmd).Wait(p.t)
	var run struct {
		Plays []struct {
			Tasks []struct {
				Task  struct{ Name string }
				Hosts map[string]struct {
					Changed, Failed, Skipped, Unreachable bool
				}
			}
		}
		Stats map[string]map[string]int
	}
	if err := json.Unmarshal(out.Bytes(), &run); err != nil || len(run.Stats) != len(hosts) || run.Stats[hosts[0]]["ok"] == 0 {
		p.t.Fatalf("%v: %s", err, out)
	}
	for _, task := range run.Plays[0].Tasks {
		text += fmt.Sprintf("%+v\n", task)
	}
	trees := jinja.Must(generate.Snapshot(root, false))
	for _, path := range slices.Sorted(maps.Keys(trees)) {
		text += path + " " + trees[path] + "\n"
	}
	return text + fmt.Sprint(run.Stats)
}
