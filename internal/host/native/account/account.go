// Package account holds the modules that manage users and groups.
package account

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// Modules lists user and group.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewStaged[user]("user", "Manage a user account.").WithReadAhead(),
		module.NewResource[group]("group", "Manage a group.").WithReadAhead(),
	}
}

// A suite is a family of programs that edit accounts.
type suite int

const (
	shadowUtils suite = iota
	libuser
	busyBox
)

func suiteOf(host inspect.Reader, local bool) suite {
	switch {
	case local:
		return libuser
	case inspect.Which(host, "useradd") == "" && inspect.Which(host, "busybox") != "":
		return busyBox
	}
	return shadowUtils
}

// program gives the suite's name for one of shadow's programs.
func (s suite) program(name string) string {
	switch s {
	case libuser:
		return "l" + name
	case busyBox:
		return name[len(name)-3:] + name[:len(name)-3] // useradd is adduser
	}
	return name
}

// editUser and editGroup run one of those programs on an account.
func editUser(name, program string, args ...any) act.Account {
	return act.Account{Database: "passwd", Name: name, Run: act.Command(program, append(args, name)...)}
}

func editGroup(name, program string, args ...any) act.Account {
	return act.Account{Database: "group", Name: name, Run: act.Command(program, append(args, name)...)}
}

// within says which files one of those programs changes, beside the lists of accounts.
func within(scope act.Scope, a act.Account) act.Account {
	a.Run = a.Within(scope)
	return a
}

// explain words the failure of those programs as Ansible does.
func explain(failed *act.ExitError) error {
	if account, ok := failed.Action.(act.Account); ok {
		return fail.Errorf("%s", cmp.Or(failed.Stderr, failed.Stdout)).With("name", account.Name, "rc", failed.Code)
	}
	return failed
}

// returnOutput passes on what those programs said.
func returnOutput(task *module.Task) {
	for _, done := range task.Done() {
		for _, stream := range [][2]string{{"stdout", done.Output.Stdout}, {"stderr", done.Output.Stderr}} {
			if _, ok := done.Action.(act.Account); ok && stream[1] != "" {
				task.Return(stream[0], stream[1])
			}
		}
	}
}

// checkName refuses what a program would take for an option, or an account file for a separator.
func checkName(name string) error {
	if name == "" || name[0] == '-' || strings.ContainsAny(name, ":\n") {
		return fail.Errorf("%q cannot be the name of an account.", name)
	}
	return nil
}

// loginDef overrides a setting of login.defs for one command.
func loginDef[T any](key string, v *T) []string {
	args := process.Option("-K", v)
	if args != nil {
		args[1] = key + "=" + args[1]
	}
	return args
}
