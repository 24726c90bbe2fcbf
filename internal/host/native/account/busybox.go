package account

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
)

// BusyBox has no program that changes an account, so its line is edited.

// columns says where each attribute stands in a line of /etc/passwd or /etc/group.
var columns = map[string]int{"gid": 2, "comment": 4, "home": 5, "shell": 6}

// readList reads one of those files, where it may have to be edited.
func (s suite) readList(task *module.Task, path string) (conf.File, error) {
	if s != busyBox {
		return conf.File{}, nil
	}
	return conf.Read(task, path)
}

// editLine gives differences the action that removes them from a list of accounts.
func editLine(list conf.File, name string, differences []module.Difference) ([]module.Difference, error) {
	if differences == nil {
		return nil, nil
	}
	if i := slices.IndexFunc(differences, func(d module.Difference) bool { return columns[d.What] == 0 }); i >= 0 {
		return nil, needsShadow(differences[i].What)
	}
	lines := list.Lines()
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+":") })
	if at < 0 {
		return nil, fail.Errorf("%s is not in %s.", name, list.Path)
	}
	fields := strings.Split(lines[at], ":")
	for _, d := range differences {
		column, text := columns[d.What], value.Str(value.Of(d.After))
		if column >= len(fields) {
			return nil, fail.Errorf("The line of %s in %s has too few fields.", name, list.Path)
		} else if strings.ContainsAny(text, ":\n") {
			return nil, fail.Errorf("%q cannot be the %s of an account.", text, d.What)
		}
		fields[column] = text
	}
	lines[at] = strings.Join(fields, ":")
	edit := list.BecomeLines(lines)
	return module.Together(edit[len(edit)-1].Action, differences), nil
}

// needsShadow is for a change that takes more than a line, since the account's files must follow it. Ansible's own
// module is of no use here: it passes over such a change, and reports success.
func needsShadow(attribute string) error {
	return fail.Errorf("BusyBox has no program that changes an account's %s. Install the shadow package on the host.", attribute)
}
