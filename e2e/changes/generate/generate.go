// Package generate makes seeded playbooks of native tasks, each with a tree for it to change. It is for tests of what
// must hold for any playbook, such as that undo leaves the tree as it was.
package generate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Options say what a case may hold.
type Options struct {
	// Tasks is how many tasks to draw; 12 if zero.
	Tasks int
	// System adds accounts, cron and packages, and files that belong to those accounts. Such a case must run in a
	// throwaway root in which [SystemSetup] has run.
	System bool
}

// Case is a playbook and the tree that it starts from. The playbook is for all hosts, finds the tree through the
// variable root, and ignores the tasks that fail, as some will.
type Case struct {
	// Playbook is JSON, and so YAML.
	Playbook string
	tree     []entry
	files    map[string]string
}

type object = map[string]any

// dice draws one case.
type dice struct {
	*rand.Rand
	Options
	files map[string]string
}

func pick[T any](d *dice, from ...T) T { return from[d.IntN(len(from))] }

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// New returns the case of a seed.
func New(seed uint64, options Options) *Case {
	d := &dice{Rand: rand.New(rand.NewPCG(seed, 14)), Options: options, files: map[string]string{}}
	if d.Tasks == 0 {
		d.Tasks = 12
	}
	c := &Case{tree: d.tree(), files: d.files}
	var tasks []object
	for i := range d.Tasks {
		tasks = append(tasks, d.tasks(i)...)
	}
	for i, task := range tasks {
		task["name"] = fmt.Sprint("task ", i+1)
	}
	// Handlers, like a service that is restarted, leave nothing in the tree.
	handlers := []object{
		{"name": "first", "debug": object{"msg": "first handler"}},
		{"name": "second", "listen": "topic", "stat": object{"path": "{{ root }}"}},
	}
	text, _ := json.MarshalIndent([]object{{ // it is plain data
		"hosts": "all", "gather_facts": false, "ignore_errors": true, "vars": object{"word": pick(d, words...)}, "tasks": tasks, "handlers": handlers,
	}}, "", " ")
	c.Playbook = string(text) + "\n"
	return c
}

// WriteProject writes site.yml, and the files that it names, into a folder.
func (c *Case) WriteProject(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range c.files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "site.yml"), []byte(c.Playbook), 0o644)
}
