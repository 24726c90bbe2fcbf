// Package ahead holds that reading ahead changes nothing but the number of round trips.
package ahead

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/e2e/changes/generate"
)

var (
	first = flag.Uint64("seed", 1, "the first seed")
	cases = flag.Uint64("cases", 4, "how many playbooks to generate")
)

type object = map[string]any

// weaver spreads a generated playbook's changes thinly among tasks that only read, so that a run keeps guessing, and
// wraps them in whatever could lead a guess astray.
type weaver struct {
	*rand.Rand
	// paths are those that the changes name.
	paths []string
	files map[string]string
	n     int
}

func pick[T any](w *weaver, from ...T) T { return from[w.IntN(len(from))] }

// reading returns tasks that read a path, and show or use what they found.
func (w *weaver) reading() []any {
	w.n++
	path, name := pick(w, w.paths...), fmt.Sprint("seen", w.n)
	stat := object{"stat": object{"path": path, "get_mime": false}, "register": name}
	switch w.IntN(9) {
	case 0:
		return []any{object{"slurp": object{"src": path}}}
	case 1:
		return []any{object{"stat": object{"path": "{{ item }}", "get_mime": false}, "loop": []string{path, pick(w, w.paths...), path}}}
	case 2:
		return []any{stat, object{"slurp": object{"src": path}, "when": name + ".stat.isreg | default(false)"}}
	case 3:
		return []any{stat, object{"set_fact": object{"chosen": "{{ root if " + name + ".stat.exists else '/' }}"}}, object{"stat": object{"path": "{{ chosen }}/etc", "get_mime": false}}}
	case 4:
		return []any{object{"find": object{"paths": "{{ root }}/etc", "recurse": true}, "register": name, "no_log": true},
			object{"debug": object{"msg": "{{ " + name + ".files | map(attribute='path') | sort }}"}}}
	case 5:
		return []any{object{"lineinfile": object{"path": path, "line": "never there", "state": "absent"}, "check_mode": w.IntN(2) == 0}}
	case 6:
		return []any{object{"command": object{"cmd": "mkdir -p {{ root }}/made", "creates": "{{ root }}/made"}}}
	}
	return []any{stat}
}

// unannounced returns a task that changes a path without saying so.
func (w *weaver) unannounced() object {
	line := "echo more 2>/dev/null >>'" + pick(w, w.paths...) + "'; true"
	return pick(w,
		object{"shell": line, "changed_when": false},
		object{"raw": line, "changed_when": false},
		object{"shell": line, "changed_when": false, "delegate_to": "localhost", "run_once": true},
		object{"debug": object{"msg": "{{ lookup('pipe', line) }}"}, "vars": object{"line": line}},
	)
}

func (w *weaver) wrapped(tasks []any) any {
	w.n++
	switch w.IntN(6) {
	case 0:
		name := fmt.Sprint("tasks", w.n, ".yml")
		w.files[name] = asJSON(tasks)
		return object{"include_tasks": name, "when": pick(w, "true", "true", "inventory_hostname != 'h1'", "chosen is defined")}
	case 1:
		return object{"block": tasks, "ignore_errors": false, "rescue": w.reading(), "always": w.reading()}
	case 2:
		return object{"block": tasks, "tags": pick(w, "never", "some")}
	case 3:
		return object{"block": append(tasks, object{"meta": "flush_handlers"})}
	}
	return object{"block": tasks}
}

func asJSON(v any) string {
	text, _ := json.MarshalIndent(v, "", " ") // it is plain data
	return string(text)
}

// weave rewrites a case's playbook, and returns the files that it then needs.
func weave(c *generate.Case, seed uint64, shape object) map[string]string {
	var plays []object
	_ = json.Unmarshal([]byte(c.Playbook), &plays) // it was made from such
	w := &weaver{Rand: rand.New(rand.NewPCG(seed, 15)), files: map[string]string{}}
	w.paths = append(regexp.MustCompile(`\{\{ root }}/[^"{']+\.(conf|ini|txt)`).FindAllString(c.Playbook, -1), "{{ root }}/etc/a.conf")
	var tasks []any
	for _, change := range plays[0]["tasks"].([]any) {
		part := []any{change}
		if w.IntN(4) == 0 {
			part = slices.Concat(part, w.reading(), w.reading(), []any{w.unannounced()})
		}
		for range 3 + w.IntN(5) {
			part = append(part, w.reading()...)
		}
		tasks = append(tasks, w.wrapped(part))
	}
	if w.IntN(3) == 0 { // one host leaves half way
		leave := pick(w, object{"fail": object{}, "ignore_errors": false}, object{"meta": "end_host"})
		leave["when"] = "inventory_hostname == 'h0'"
		tasks = slices.Insert(tasks, len(tasks)/2, any(leave))
	}
	plays[0]["tasks"] = tasks
	for key, v := range shape {
		plays[0][key] = v
	}
	c.Playbook = asJSON(plays)
	return w.files
}

// varying is what differs between any two runs.
var varying = regexp.MustCompile(`"(atime|mtime|ctime|inode|version|start|end|delta|blocks|backup|backup_file)": [^,}\n]*|\.\d+\.\d{4}-\d\d-\d\d@[\d:]+~|muster-\w+|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`)

// A setting is a way to run a case.
type setting struct {
	hosts int
	// shared has all hosts work on one tree, so that each sees what the others do.
	shared bool
	shape  object
	args   []string
	// inOrder says that the order of the output is the same on every run.
	inOrder bool
}

var settings = []setting{
	{hosts: 3, shared: true, args: []string{"-f", "1"}, inOrder: true},
	{hosts: 2, args: []string{"-f", "1", "--diff"}, inOrder: true},
	{hosts: 2, shared: true, shape: object{"serial": 1}, inOrder: true},
	{hosts: 8},
}

// story runs a case, plans it, runs it again and then in check mode, and returns all that it printed and left, and how many trips it took.
func (l *lab) story(c *generate.Case, files map[string]string, s setting, readAhead bool) (told []string, trips int) {
	t, project, trees := l.t, filepath.Join(l.dir, "project"), filepath.Join(l.dir, "trees")
	_ = exec.Command("chmod", "-R", "u+rwx", trees).Run() // it may not be there yet
	err, inventory := errors.Join(os.RemoveAll(trees), c.WriteProject(project)), ""
	for i := range s.hosts {
		root := trees + "/0"
		if !s.shared {
			root = fmt.Sprint(trees, "/", i)
		}
		if i == 0 || !s.shared {
			err = errors.Join(err, c.WriteTree(root))
		}
		inventory += fmt.Sprintf("h%d root=%s %s\n", i, root, l.server.Vars())
	}
	files["hosts"] = inventory
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(project, name), []byte(text), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, more := range [][]string{{"playbook"}, {"plan"}, {"playbook"}, {"playbook", "--check"}} {
		out := l.run(project, []string{"MUSTER_RECORD=0", fmt.Sprint("MUSTER_READ_AHEAD=", readAhead)}, slices.Concat(more, []string{"-i", "hosts", "site.yml", "-vvv"}, s.args)...)
		trips += out.trips()
		lines := strings.Split(varying.ReplaceAllString(out.untraced(), ""), "\n")
		if !s.inOrder {
			for i, line := range lines {
				if strings.HasPrefix(line, "  failure ") { // it lists hosts as they came
					lines[i] = strings.Join(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(line, ",", ""))), " ")
				}
			}
			slices.Sort(lines)
		}
		state, err := generate.Snapshot(trees, false)
		if err != nil {
			t.Fatal(err)
		}
		for path, entry := range state {
			lines = append(lines, varying.ReplaceAllString(fmt.Sprint(path, " ", entry), ""))
		}
		slices.Sort(lines[len(lines)-len(state):])
		told = append(append(told, lines...), fmt.Sprint("exit ", out.code))
	}
	return told, trips
}

func TestGeneratedPlaybooksGoTheSameWay(t *testing.T) {
	l := newLab(t)
	var with, without int
	for seed := *first; seed < *first+*cases; seed++ {
		s, c := settings[seed%uint64(len(settings))], generate.New(seed, generate.Options{Tasks: 6})
		files := weave(c, seed, s.shape)
		want, slow := l.story(c, files, s, false)
		got, quick := l.story(c, files, s, true)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("seed %d, without (-) and with (+) reading ahead:\n%s", seed, diff)
		}
		with, without = with+quick, without+slow
	}
	t.Logf("%d trips with reading ahead, %d without", with, without)
	if with > without*3/4 {
		t.Error("too little was read ahead for this to prove anything")
	}
}
