// Package account holds the modules that manage users and groups.
package account

import (
	"cmp"
	"os"
	"strings"

	"github.com/muster/muster/internal/host/module"
)

// Modules lists user and group.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewResource[user]("user", "Manage a user account."),
		module.NewResource[group]("group", "Manage a group."),
	}
}

// A suite is a family of programs that edit accounts.
type suite int

const (
	shadowUtils suite = iota
	libuser
	busyBox
)

func suiteOf(host *module.Reader, local bool) suite {
	switch {
	case local:
		return libuser
	case host.Which("useradd") == "" && host.Which("busybox") != "":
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

// edit runs one of those programs on an account, and passes on what it says.
func edit(name, program string, args ...any) module.Action {
	return relay(name, module.Command(program, append(args, name)...))
}

func relay(name string, c module.Cmd) module.Action {
	return module.Func(func(host *module.Host) error {
		out, err := host.Run(c)
		if err == nil && out.Code != 0 {
			return module.Failf("%s", cmp.Or(out.Stderr, out.Stdout)).With("name", name, "rc", out.Code)
		}
		for _, stream := range [][2]string{{"stdout", out.Stdout}, {"stderr", out.Stderr}} {
			if stream[1] != "" {
				host.Return(stream[0], stream[1])
			}
		}
		return err
	})
}

// checkName refuses what a program would take for an option, or an account file for a separator.
func checkName(name string) error {
	if name == "" || name[0] == '-' || strings.ContainsAny(name, ":\n") {
		return module.Failf("%q cannot be the name of an account.", name)
	}
	return nil
}

// localEntry returns the fields of a name's line in one of the account files, or nil.
func localEntry(path, name string) ([]string, error) {
	data, err := os.ReadFile(path)
	for line := range strings.SplitSeq(string(data), "\n") {
		if strings.HasPrefix(line, name+":") {
			return strings.Split(line, ":"), nil
		}
	}
	return nil, err
}

// loginDef overrides a setting of login.defs for one command.
func loginDef[T any](key string, v *T) []string {
	args := module.Option("-K", v)
	if args != nil {
		args[1] = key + "=" + args[1]
	}
	return args
}
