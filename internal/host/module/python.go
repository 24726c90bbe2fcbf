package module

import (
	"strings"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// Python is among the parameters of a module that is about the interpreter which Ansible would use. The controller fills it in.
type Python struct {
	Named      string   `arg:"_python" doc:"The interpreter that ansible_python_interpreter names."`
	Candidates []string `arg:"_pythons" default:"python3" doc:"The interpreters to look for, where none is named."`
}

// Find returns the named interpreter, or else the first candidate that the host has, which it adds to the task's result.
// Without one it returns "".
func (p Python) Find(task *Task) string {
	if p.Named != "" {
		return strings.TrimPrefix(p.Named, "/usr/bin/env ")
	}
	path := inspect.Discover(task.Host, p.Candidates)
	if path != "" {
		task.Return(wire.DiscoveredKey, path)
	}
	return path
}
