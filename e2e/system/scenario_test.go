//go:build privileged || guest

// Package system tests the modules that change accounts, packages, services and the kernel.
package system

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A place is where a scenario runs.
type place struct {
	dir     string // shared with the controller
	host    string // the host's variables, as in an inventory
	command func(program string, args ...string) *exec.Cmd
}

func forEachScenario(t *testing.T, folder string, prepare func(*testing.T) place) {
	paths, _ := filepath.Glob("testdata/" + folder + "/*.yml")
	for _, path := range paths {
		path = strings.TrimSuffix(path, ".yml")
		t.Run(filepath.Base(path), func(t *testing.T) {
			scenario := moduletest.YAML(t, read(t, path+".yml"))
			got := judge(t, scenario, prepare(t).play(t, scenario))
			if *update {
				write(t, path+".golden", got)
			}
			if diff := udiff.Unified("want", "got", read(t, path+".golden"), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// passes are the runs of each task. Ansible is only asked for the real one.
func passes() []string {
	if *moduletest.Ansible != "" {
		return []string{"real"}
	}
	return []string{"check", "real", "again"}
}

// play runs the tasks, and returns each one's result and the state after it, by pass and number.
func (p place) play(t *testing.T, scenario *value.Dict) *value.Dict {
	script := func(name string) string { return "set -e\n" + value.Str(scenario.At(name)) }
	tasks, results := []*value.Dict{value.DictOf("raw", script("setup"))}, &value.Dict{}
	add := func(task *value.Dict, name string) {
		task.Update(value.DictOf("register", name, "ignore_errors", true))
		tasks = append(tasks, task)
		results.Set(name, "{{ "+name+" }}")
	}
	add(value.DictOf("raw", script("state")), "start")
	for i, item := range value.Items(scenario.At("tasks")) {
		for _, pass := range passes() {
			task := withoutNotes(item.(*value.Dict))
			if pass == "again" && item.(*value.Dict).Has("repeats") {
				continue
			}
			task.Set("check_mode", pass == "check")
			add(task, fmt.Sprint(pass, i))
			add(value.DictOf("raw", script("state")), fmt.Sprint("after_", pass, i))
		}
	}
	tasks = append(tasks, value.DictOf("delegate_to", "localhost", "copy", value.DictOf("content", "{{ results | to_json }}", "dest", p.dir+"/results")))
	play := value.DictOf("hosts", "target", "gather_facts", false, "module_defaults", scenario.Dict("module_defaults").Clone(),
		"vars", value.DictOf("results", results), "tasks", tasks)
	write(t, p.dir+"/play.yml", value.JSON(value.Of([]any{play}), value.JSONStyle{}))
	write(t, p.dir+"/hosts", "target ansible_python_interpreter=/usr/bin/python3 ansible_pipelining=true ansible_ssh_use_tty=false "+p.host+"\n")

	args := []string{"-i", "LC_ALL=C.UTF-8", "HOME=" + p.dir, "PATH=/usr/sbin:/usr/bin:/sbin:/bin", *moduletest.Ansible + "/ansible-playbook"}
	if *moduletest.Ansible == "" {
		args = append(args[:len(args)-1], testbed.Programs(t)+"/muster", "playbook")
	}
	if out, err := p.command("env", append(args, "-i", p.dir+"/hosts", p.dir+"/play.yml")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out[max(len(out)-3000, 0):])
	}
	parsed, err := value.ParseJSON(read(t, p.dir+"/results"))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.(*value.Dict)
}

func withoutNotes(task *value.Dict) *value.Dict {
	return without(task, "ignore", "repeats", "unforeseen")
}

func without(d *value.Dict, names ...string) *value.Dict {
	d = d.Clone()
	for _, name := range names {
		d.Delete(name)
	}
	return d
}

func verdict(result *value.Dict) string {
	for _, state := range []string{"failed", "changed"} {
		if value.Truth(result.At(state)) {
			return state
		}
	}
	return "ok"
}

// judge checks the extra passes, and describes the real ones as a golden file does.
func judge(t *testing.T, scenario, results *value.Dict) string {
	var report strings.Builder
	before := value.Str(results.Dict("start").At("stdout"))
	for i, item := range value.Items(scenario.At("tasks")) {
		task := item.(*value.Dict)
		title := value.JSON(withoutNotes(task), value.JSONStyle{})
		result := func(pass string) *value.Dict { return results.Dict(fmt.Sprint(pass, i)) }
		state := func(pass string) string { return value.Str(result("after_" + pass).At("stdout")) }
		outcome := verdict(result("real"))
		if check := result("check"); check != nil && (state("check") != before || verdict(check) != outcome && !task.Has("unforeseen")) {
			t.Errorf("%s is %s, but check mode gave %s\n%s", title, outcome, value.Repr(check), changes(before, state("check")))
		}
		if again := result("again"); again != nil && (state("again") != state("real") || verdict(again) != "ok" && outcome != "failed") {
			t.Errorf("%s again gave %s\n%s", title, value.Repr(again), changes(state("real"), state("again")))
		}
		ignored := slices.Concat(value.Strings(scenario.At("ignore")), value.Strings(task.At("ignore")),
			strings.Fields("changed failed diff invocation warnings deprecations exception stdout stderr stdout_lines stderr_lines"))
		fmt.Fprintf(&report, "%s\n%s %s\n%s\n", title, outcome, value.JSON(without(result("real"), ignored...), value.JSONStyle{SortKeys: true}), changes(before, state("real")))
		before = state("real")
	}
	return report.String()
}

// changes returns the lines that went and came.
func changes(before, after string) (text string) {
	for line := range strings.Lines(udiff.Unified("", "", before, after)) {
		if strings.ContainsAny(line[:1], "+-") && line != "--- \n" && line != "+++ \n" {
			text += line
		}
	}
	return text
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// built returns the folder of a system, by default in the user's cache. Its script makes it unless that has left its last file.
func built(t *testing.T, dir, name, last string) string {
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatal(err)
		}
		dir = cache + "/muster-" + name
	}
	if _, err := os.Stat(dir + "/" + last); err != nil {
		if out, err := exec.CommandContext(t.Context(), "./build-"+name, dir).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return dir
}
