package files

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire"
)

func mustRun(t *testing.T, dir, task string) {
	name, args, _ := strings.Cut(task, ":")
	if v := append(Modules(), Rare()...).Run(t.Context(), &wire.Call{Module: name, Args: moduletest.YAML(t, args), Dir: dir}).Values; v.Has("failed") {
		t.Errorf("%s: %s", task, value.Repr(v))
	}
}

func requireEachOnce(t *testing.T, path, format string, count int) {
	t.Helper()
	text, _ := os.ReadFile(path)
	for i := range count {
		if want := fmt.Sprintf(format, i); strings.Count(string(text), want) != 1 {
			t.Fatalf("want %s once in:\n%s", want, text)
		}
	}
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	tasks := []string{
		"lineinfile: {path: d/e/f, line: '<%d>', create: yes}",
		"lineinfile: {path: link, line: '<%d>', create: yes, validate: 'true %%s'}",
		"blockinfile: {path: folder/e/f, marker: '#{mark}%d', block: '<%[1]d>', create: yes}",
		"ini_file: {path: d/e/f, section: s, option: 'k%d', value: '<%[1]d>'}",
	}
	for range 5 {
		dir := t.TempDir()
		moduletest.Sh(t, dir, "mkdir d; ln -s d folder; ln -s d/e/f link")
		var all sync.WaitGroup
		for i := range 20 {
			all.Go(func() { mustRun(t, dir, fmt.Sprintf(tasks[i%len(tasks)], i)) })
		}
		all.Wait()
		requireEachOnce(t, dir+"/d/e/f", "<%d>", 20)
		moduletest.Sh(t, dir, `test "$(ls -A d/e)" = f`)
	}
}

// The validator runs between the task's read and its rename, and plays the other program.
func TestAnotherProgramsEditIsKept(t *testing.T) {
	meanwhile := func(name, before, script, after, then string) moduletest.Case {
		return moduletest.Case{
			Name: name, Before: before, After: after, Then: then, Differs: "Ansible loses it", Unforeseen: true,
			Given: fmt.Sprintf("echo 'test -e once && exit; touch once; %s' >other", script),
			Task:  "lineinfile: {path: f, line: ours, create: yes, backup: yes, validate: 'sh other %s'}",
		}
	}
	moduletest.Conform(t, Modules(), []moduletest.Case{
		meanwhile("appended", "a\n", "echo b >>f", "a\nb\nours\n", `test $(ls f.*~ | wc -l) = 1; grep b f.*~`),
		meanwhile("rewritten to the same size", "a\n", "cp -p f was; echo b >f; touch -r was f", "b\nours\n", ""),
		meanwhile("replaced", "a\n", "cp -a f g; echo b >g; mv g f", "b\nours\n", ""),
		meanwhile("created", "", "echo b >f", "b\nours\n", ""),
		meanwhile("still being written", "a\n", "exec >>f 2>&1; { sleep 0.2; echo b; } &", "a\nb\nours\n", ""),
	})
	dir := t.TempDir()
	moduletest.Sh(t, dir, "echo a >f; chmod 644 f; echo 'chmod 600 f' >other")
	mustRun(t, dir, "lineinfile: {path: f, line: ours, validate: 'sh other %s'}")
	moduletest.Sh(t, dir, modeIs("f", "600"))
}

func TestAFileThatKeepsGrowingCanBeEdited(t *testing.T) {
	dir := t.TempDir()
	moduletest.Sh(t, dir, "touch f; echo 'echo b | tee -a f >>count' >other")
	mustRun(t, dir, "lineinfile: {path: f, line: ours, validate: 'sh other %s'}")
	moduletest.Sh(t, dir, "grep -x ours f; grep -x b f | cmp - count")
}

func TestALockThatIsNeverReleased(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "flock")
	dir := t.TempDir()
	moduletest.Sh(t, dir, "echo a >f")
	for _, path := range []string{dir, dir + "/f"} {
		f, err := os.Open(path)
		if err != nil || unix.Flock(int(f.Fd()), unix.LOCK_SH) != nil {
			t.Fatal("could not lock", path, err)
		}
		defer f.Close()
	}
	var all sync.WaitGroup
	for i := range 5 {
		all.Go(func() { mustRun(t, dir, fmt.Sprintf("lineinfile: {path: f, line: '<%d>'}", i)) })
	}
	all.Wait()
	requireEachOnce(t, dir+"/f", "<%d>", 5)
	if err := exec.CommandContext(t.Context(), "flock", "-n", dir+"/f", "true").Run(); err != nil {
		t.Errorf("the new file is still locked: %v", err)
	}
}

func TestAFailedWriteLeavesNoFolders(t *testing.T) {
	const refuse = "validate: 'false %s'"
	failing := func(name, task string, payloads ...string) moduletest.Case {
		return moduletest.Case{Name: name, Given: "mkdir a", Task: task, Payloads: payloads, Fails: "failed to validate", Unforeseen: true}
	}
	moduletest.Conform(t, Modules(), []moduletest.Case{
		failing("lineinfile", "lineinfile: {path: a/b/c/f, line: x, create: yes, "+refuse+"}"),
		failing("blockinfile", "blockinfile: {path: a/b/c/f, block: x, create: yes, "+refuse+"}"),
		failing("copy", "copy: {src: /x, dest: a/b/c/, "+refuse+"}", "x"),
		failing("tree", "copy: {dest: a/b, _tree: [{path: d, kind: directory}, {path: d/x, kind: file}], "+refuse+"}", "x"),
		{Name: "file", Task: "file: {path: a/b/" + strings.Repeat("x", 300) + ", state: directory}", Fails: "name too long", Unforeseen: true},
	})
}
