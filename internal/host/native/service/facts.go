package service

import (
	"iter"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

type serviceFacts struct{}

func (serviceFacts) Query(task *module.Task) error {
	services := &value.Dict{}
	switch {
	case inspect.Which(task.Host, "rc-status") != "":
		listOpenRC(task, services)
	case inspect.Which(task.Host, "service") != "" && inspect.Which(task.Host, "chkconfig") == "":
		listScripts(task, services)
	case inspect.Which(task.Host, "chkconfig") != "" && slices.ContainsFunc(inspect.Glob(task.Host, "/etc/rc?.d/[SK]*"), func(link string) bool { return inspect.Exists(task.Host, link) }):
		if err := task.Unproved("chkconfig"); err != nil {
			return err
		}
	}
	if facts.SystemdBooted(task.Host) {
		listUnits(task, services)
	}
	if services.Len() == 0 {
		task.Return("skipped", true, "msg", "Failed to find any services. This can be due to privileges or some other configuration issue.")
		return nil
	}
	task.Return("ansible_facts", value.DictOf("services", services))
	return nil
}

// rows yields the words of each line that a program prints. Its failure is a warning, since other sources may answer.
func rows(task *module.Task, program string, args ...any) iter.Seq[[]string] {
	out, err := process.Succeeded(task.Host.Query(process.Command(program, args...)))
	if err != nil {
		task.Warnf("The list of services may be incomplete: %s: %v", program, err)
	}
	return func(yield func([]string) bool) {
		for line := range strings.Lines(out) {
			if words := strings.Fields(line); len(words) > 1 && !yield(words) {
				return
			}
		}
	}
}

func stateOf(running bool) string { return module.Either(running, "running", "stopped") }

func listScripts(task *module.Task, services *value.Dict) {
	for words := range rows(task, "service", "--status-all") {
		if len(words) == 4 && (words[1] == "+" || words[1] == "-") {
			services.Set(words[3], value.DictOf("name", words[3], "state", stateOf(words[1] == "+"), "source", "sysv"))
		}
	}
}

func listOpenRC(task *module.Task, services *value.Dict) {
	runlevels := map[string]any{}
	for words := range rows(task, "rc-update", "show", "-v") {
		if len(words) > 2 {
			runlevels[words[0]] = words[2:]
		}
	}
	for words := range rows(task, "rc-status", "--nocolor", "--servicelist") {
		if len(words) > 2 && words[1] == "[" {
			services.Set(words[0], value.DictOf("name", words[0], "runlevels", runlevels[words[0]], "state", words[2], "source", "openrc"))
		}
	}
}

func listUnits(task *module.Task, services *value.Dict) {
	bad := func(word string) bool { return word == "not-found" || word == "masked" || word == "failed" }
	add := func(name, state, status string) {
		services.Set(name, value.DictOf("name", name, "state", state, "status", status, "source", "systemd"))
	}
	options := []string{"--no-pager", "--no-legend", "--plain", "--type=service", "--all"}
	for words := range rows(task, "systemctl", "list-units", options) {
		if len(words) < 4 {
			continue
		}
		status := words[2]
		if i := slices.IndexFunc(words[:4], bad); i >= 0 {
			status = words[i]
		}
		add(words[0], stateOf(words[3] == "running"), status)
	}
	for words := range rows(task, "systemctl", "list-unit-files", options) {
		switch loaded := services.Dict(words[0]); {
		case loaded == nil && strings.HasSuffix(words[0], "@.service"):
			add(words[0], "unknown", words[1])
		case loaded == nil && words[1] == "alias":
			out, _ := task.Host.Query(process.Command("systemctl", "is-active", "--", words[0]))
			add(words[0], strings.TrimSpace(out.Stdout), words[1])
		case loaded == nil:
			add(words[0], "inactive", words[1])
		case !bad(value.Str(loaded.At("status"))):
			loaded.Set("status", words[1])
		}
	}
}
