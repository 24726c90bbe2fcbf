package account

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
)

func (u user) requireGroups(have userState) error {
	for _, key := range u.declaredGroups() {
		if have.groups[key] == nil {
			return fail.Errorf("Group %s does not exist", key)
		}
	}
	return nil
}

func (u user) add(have userState) act.Account {
	common := slices.Concat(process.Option("-u", u.UID), process.Option("-s", u.Shell), loginDef("UID_MIN", u.UIDMin), loginDef("UID_MAX", u.UIDMax))
	if u.CreateHome {
		common = slices.Concat(common, process.Option("-k", u.Skeleton), loginDef("UMASK", u.Umask))
	}
	if have.suite == busyBox {
		return editUser(u.Name, "adduser", "-D", common, process.Option("-G", u.Group), process.Option("-g", u.Comment),
			process.Option("-h", u.Home), process.Flag("-H", !u.CreateHome), process.Flag("-S", u.System))
	}
	if u.Password != nil && isMarker(u.field()) { // later, one marker may count as another
		common = append(common, "-p", u.field())
	}
	namesake := u.Group == nil && have.groups[u.Name] != nil
	return editUser(u.Name, have.suite.program("useradd"), common, process.Flag("-o", u.NonUnique && u.UID != nil),
		process.Option("-g", u.Group), process.Flag("-N", namesake && !u.Local), process.Flag("-n", namesake && u.Local),
		process.Option("-c", u.Comment), process.Option("-d", u.Home), process.Flag("-m", u.CreateHome && !u.Local),
		process.Flag("-M", !u.CreateHome), process.Flag("-r", u.System), when(have.selinux, process.Option("-Z", u.SEUser)))
}

func when[T any](wanted bool, items []T) []T {
	if !wanted {
		return nil
	}
	return items
}

// options collects the differences that one command removes, with the arguments for each.
type options struct {
	differences []module.Difference
	args        []string
	scope       act.Scope
}

func compare[T comparable](o *options, name string, have T, want *T, flag string, more ...string) {
	if d := module.Attribute(name, have, want, nil); d != nil {
		o.differences, o.args = append(o.differences, d...), slices.Concat(o.args, process.Option(flag, want), more)
	}
}

func (o *options) by(program, name string) []module.Difference {
	return module.Together(within(o.scope, editUser(name, program, o.args)), o.differences)
}

// differences are those of an account that exists.
func (u user) differences(have userState) ([]module.Difference, error) {
	if err := u.requireGroups(have); err != nil {
		return nil, err
	}
	var o options
	compare(&o, "uid", have.UID, u.UID, "-u", process.Flag("-o", u.NonUnique)...)
	if u.Group != nil {
		compare(&o, "group", have.GID, &have.groups[*u.Group].GID, "-g")
	}
	if o.args != nil { // usermod gives the account's files its new ids
		o.scope.AttributeTrees = []string{have.Home, u.homeOf(have.User), mailbox(u.Name)}
	}
	if to := u.homeOf(have.User); u.MoveHome && to != have.Home {
		o.scope.Trees = []string{have.Home, to}
	}
	compare(&o, "comment", have.Comment, u.Comment, "-c")
	compare(&o, "home", have.Home, u.Home, "-d", process.Flag("-m", u.MoveHome)...)
	compare(&o, "shell", have.Shell, u.Shell, "-s")
	fields, err := o.by(have.suite.program("usermod"), u.Name), error(nil)
	if have.suite == busyBox && o.scope.Trees != nil {
		return nil, needsShadow("home with its files")
	} else if have.suite == busyBox {
		for i := range fields {
			fields[i].Action = nil
		}
		fields, err = editLine(have.list, u.Name, fields)
	}
	return slices.Concat(fields, u.membership(have), u.passwordDifferences(u.Name, have.shadow, have.suite)), err
}

func (u user) needsKey(have userState) bool { return u.GenerateKey && (u.Force || !have.key.taken) }

func (u user) membership(have userState) []module.Difference {
	if u.Groups == nil {
		return nil
	}
	want := slices.Clone(when(u.Append, have.memberOf))
	want = append(want, when(slices.Contains(have.memberOf, have.primary), []string{have.primary})...)
	for _, key := range u.otherGroups() {
		want = append(want, have.groups[key].Name)
	}
	want = slices.Compact(slices.Sorted(slices.Values(want)))
	joining, leaving := missingFrom(have.memberOf, want), missingFrom(want, have.memberOf)

	var steps act.Steps
	switch {
	case have.suite == shadowUtils && u.Append:
		steps = append(steps, editUser(u.Name, "usermod", "-a", "-G", strings.Join(joining, ",")))
	case have.suite == shadowUtils:
		steps = append(steps, editUser(u.Name, "usermod", "-G", strings.Join(want, ",")))
	default:
		for _, name := range slices.Concat(joining, leaving) {
			steps = append(steps, have.suite.toggleMember(name, u.Name, slices.Contains(joining, name)))
		}
	}
	return module.Attribute("groups", strings.Join(have.memberOf, ","), new(strings.Join(want, ",")), steps)
}

func (s suite) toggleMember(group, member string, join bool) act.Action {
	if s == libuser {
		return editGroup(group, "lgroupmod", process.Flag("-M", join), process.Flag("-m", !join), member)
	}
	return editGroup(group, module.Either(join, "adduser", "delgroup"), member)
}

func missingFrom(have, want []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(name string) bool { return slices.Contains(have, name) })
}
