// Package playbooks compares whole runs of muster with Ansible's, on generated projects.
package playbooks

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/muster/muster/e2e/differential"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

var (
	record   = flag.String("record", "", "a `folder` in which to keep each difference, with Ansible's answer")
	cache    = flag.String("cache", "", "a `folder` in which to keep all of Ansible's answers for the next run")
	shrink   = flag.Bool("shrink", true, "shrink each difference")
	unforked = flag.Bool("unforked", false, "have Ansible run its tasks without forking, which is several times as fast and a little less like itself")
	binary   = flag.String("muster", "", "the `program` to test; by default one that is built from this tree")
	coverage = flag.String("coverage", "", "the `folder` for the counts of a program that was built with -cover")
)

// wantFile holds Ansible's outline in a recorded case.
const wantFile = "want"

func muster(t *testing.T) string {
	if *binary != "" {
		return *binary
	}
	return filepath.Join(testbed.Programs(t), "muster")
}

// trial is a project with the outlines of both programs.
type trial struct {
	seed      uint64
	project   *node
	got, want []string
	// tried is how many simpler forms of the project are known to be of no use.
	tried int
}

// parting returns the first lines that differ.
func (c *trial) parting() (got, want string, differs bool) {
	if i := parting(c.got, c.want); i >= 0 {
		return c.got[i], c.want[i], true
	}
	return "", "", false
}

// unlisted is the verdict that fails the test.
const unlisted = "differ"

// verdict runs a trial.
func (r *runner) verdict(c *trial) string {
	project := c.project.archive()
	if c.got, c.want = r.own(project), r.ansible(project); slices.Equal(c.got, c.want) {
		return "agree"
	}
	if c.want = relabelled(c.got, c.want); slices.Equal(c.got, c.want) {
		return "differ as listed: " + delegateLabel
	}
	for _, why := range causes {
		if r.explains(why, c) {
			return "differ as listed: " + why.words
		}
	}
	if r.varies(c) {
		return "agree with another run of Ansible, which disagrees with itself"
	}
	return unlisted
}

// varies reports whether muster's outline is one that Ansible gives too, by chance. It runs Ansible again with each order
// that groups may have in its sets and, where each host goes at its own pace, with forks that give them other turns.
func (r *runner) varies(c *trial) bool {
	agrees := func(file, line string) bool {
		project := c.project.archive()
		appendTo(project, file, line)
		return slices.Equal(c.got, relabelled(c.got, r.ansible(project)))
	}
	withForks := func(forks string) bool { return agrees(argumentsFile, "--forks "+forks) }
	withOrder := func(groups string) bool { return agrees(groupOrderFile, groups) }
	// Of any three groups, these have each order.
	orders := []string{
		"web db site zone", "zone site db web", "db web zone site", "site zone web db", "site web db zone", "zone db web site", "web zone site db", "db site zone web",
	}
	return c.uses("strategy: ") && slices.ContainsFunc([]string{"1", "2", "5"}, withForks) ||
		(c.uses("zone") || c.uses("parents:")) && slices.ContainsFunc(orders, withOrder)
}

// shrunk returns the least project on which muster still prints the same wrong line. Ansible is asked only about the
// forms that keep that line, and no form is tried twice.
func (r *runner) shrunk(c *trial) *trial {
	wrong, _, _ := c.parting()
	simpler := func(c *trial) (forms []*trial) {
		for i, project := range c.project.simpler() {
			if i >= c.tried {
				forms = append(forms, &trial{seed: c.seed, project: project, tried: i})
			}
		}
		return forms
	}
	return differential.Shrink(c, simpler, func(forms []*trial) []bool {
		verdicts := make([]bool, len(forms))
		for i, form := range forms {
			project := form.project.archive()
			if form.got = r.own(project); !slices.Contains(form.got, wrong) {
				continue
			}
			form.want = r.ansible(project)
			if got, _, _ := form.parting(); got == wrong {
				verdicts[i] = true
				break
			}
		}
		return verdicts
	})
}

func TestGenerated(t *testing.T) {
	differential.Ansible(t)
	program := muster(t)
	cases := differential.Generate(12, func(seed uint64, random *rand.Rand) *trial { return &trial{seed: seed, project: generate(random)} })
	queue := make(chan *trial, len(cases))
	for _, c := range cases {
		queue <- c
	}
	close(queue)
	var mu sync.Mutex
	counts := map[string]int{}
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(counts)) {
			t.Logf("%d %s", counts[what], what)
		}
	})
	for range runtime.GOMAXPROCS(0) {
		t.Run("worker", func(t *testing.T) {
			t.Parallel()
			r := newRunner(t, program)
			for c := range queue {
				verdict := r.judge(c)
				mu.Lock()
				counts[verdict]++
				counts["end in "+c.want[len(c.want)-1]]++
				counts["lines were compared"] += len(c.want)
				mu.Unlock()
			}
		})
	}
}

// judge runs a trial, and reports a difference that is not listed.
func (r *runner) judge(c *trial) (verdict string) {
	if verdict = r.verdict(c); verdict != unlisted {
		if verdict != "agree" {
			r.t.Logf("seed %d: %s", c.seed, verdict)
		}
		return verdict
	}
	if *shrink {
		c = r.shrunk(c)
	}
	project := c.project.archive()
	got, want, _ := c.parting()
	if r.t.Errorf("seed %d\n   got %s\n  want %s", c.seed, got, want); *record == "" {
		r.t.Logf("%s", txtar.Format(project))
		return unlisted
	}
	r.keep(filepath.Join(*record, fmt.Sprint(c.seed, ".txtar")), project, r.ansible(project))
	return unlisted
}

// keep writes a project to a file, with Ansible's outline.
func (r *runner) keep(file string, project *txtar.Archive, want []string) {
	project.Files = append(project.Files, txtar.File{Name: wantFile, Data: []byte(strings.Join(want, "\n") + "\n")})
	r.check(os.WriteFile(file, txtar.Format(project), 0o644))
}

// TestFound holds muster to Ansible's answers on the projects that once differed. It needs no Ansible. To a project that
// has no answer yet, it adds that of ansible-playbook itself.
func TestFound(t *testing.T) {
	r := newRunner(t, muster(t))
	files := jinja.Must(filepath.Glob(filepath.Join(cmp.Or(*record, "testdata/found"), "*.txtar")))
	if len(files) == 0 {
		t.Fatal("no case is recorded")
	}
	for _, file := range files {
		project := jinja.Must(txtar.ParseFile(file))
		if contents(project, wantFile) == "" {
			r.keep(file, project, r.program(project, filepath.Join(differential.Ansible(t), "ansible-playbook")))
		}
		got, want := r.own(project), strings.Split(strings.TrimSpace(contents(project, wantFile)), "\n")
		if i := parting(got, want); i >= 0 {
			t.Errorf("%s, from line %d\n   got %s\n  want %s", file, i+1, strings.Join(got[i:], "\n       "), strings.Join(want[i:], "\n       "))
		}
	}
}
