package undo_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/testbed"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	playbooks = flag.Uint64("playbooks", 60, "how many playbooks to take back")
	kills     = flag.Uint64("kills", 8, "how many runs or undos to kill")
)

func (l *lab) generate(seed uint64, options generate.Options) generate.State {
	c := generate.New(seed, options)
	l.must(c.WriteProject(l.dir), c.WriteTree(l.tree))
	return l.state()
}

// Several playbooks, each with its own tree, share a run, since starting one costs more than a playbook does.
func TestGeneratedPlaybooksAreTakenBack(t *testing.T) {
	const together = 20
	for first, end := *firstSeed, *firstSeed+*playbooks; first < end; first += together {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			l, line := newLab(t), "playbook --undoable"
			l.write("hosts.ini", "one ansible_connection=local root='"+l.tree+"/{{ playbook_dir | basename }}'\n")
			for seed := first; seed < min(first+together, end); seed++ {
				c := generate.New(seed, generate.Options{})
				l.must(c.WriteProject(fmt.Sprint(l.dir, "/", seed)), c.WriteTree(fmt.Sprint(l.tree, "/", seed)))
				line += fmt.Sprintf(" %d/site.yml", seed)
			}
			before := l.state()
			l.muster(0, line)
			after := l.state()
			if before.Diff(after) == "" {
				t.Fatal("the run changed nothing")
			}
			l.isAs(before, l.muster(0, "undo --yes"))
			l.isAs(after, l.muster(0, "undo --yes "+l.latest()))
		})
	}
}

// logged returns how much the journals hold.
func (l *lab) logged() (size int64) {
	logs, _ := filepath.Glob(l.journals + "/*/*/log-*")
	for _, path := range logs {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

func isAlive(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)) // a zombie has none
	return err == nil
}

// kill runs a command until the journals have grown by some bytes. It reports whether that was before its end.
func (l *lab) kill(line string, growth int64, controller, helpers bool) bool {
	cmd, target, ended := l.command(strings.Fields(line)...), l.logged()+growth, make(chan struct{})
	l.must(cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	defer func() { <-ended }()
	for l.logged() < target {
		select {
		case <-ended:
			return false
		case <-time.After(50 * time.Microsecond):
		}
	}
	started := descendants(cmd.Process.Pid)
	for _, pid := range started {
		if helpers {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	if controller {
		_ = cmd.Process.Kill()
	}
	for slices.ContainsFunc(started, isAlive) { // as the lock would
		time.Sleep(time.Millisecond)
	}
	return true
}

// The moment is a size of the journal and not a time, so that it falls among the changes on any machine.
func TestAKillAtAnyMomentLosesNothing(t *testing.T) {
	testbed.Need(t, "/proc/thread-self/children")
	for seed, killed := *firstSeed, uint64(0); killed < *kills && !t.Failed(); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l, dice := newLab(t), rand.New(rand.NewPCG(seed, 0))
			before, victims := l.generate(seed, generate.Options{Tasks: 30}), 1+seed%3
			line := "playbook --undoable site.yml"
			if seed%2 == 0 {
				l.muster(0, line)
				line = "undo --yes"
			}
			if l.kill(line, 1+dice.Int64N(12000), victims&1 != 0, victims&2 != 0) {
				killed++
			}
			l.isAs(before, l.muster(0, "undo --yes"))
		})
	}
}

// BenchmarkFirstRun gives the processor time of the controller and its helper together. On a local host there is no ssh
// to make the share of the journal look smaller.
func BenchmarkFirstRun(b *testing.B) {
	var spent [2]time.Duration
	for seed := *firstSeed; b.Loop(); seed++ {
		for i, line := range []string{"playbook site.yml", "playbook --undoable site.yml"} {
			l := newLab(b)
			l.generate(seed, generate.Options{Tasks: 50})
			cmd := l.command(strings.Fields(line)...)
			l.must(cmd.Run())
			spent[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
	}
	b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "plain-ms")
	b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "undoable-ms")
	b.ReportMetric(100*(spent[1].Seconds()/spent[0].Seconds()-1), "%more")
}
