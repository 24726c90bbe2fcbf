package account

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
)

func (u user) requireGroups(have userState) error {
	for _, key := range u.declaredGroups() {
		if have.groups[key] == nil {
			return module.Failf("Group %s does not exist", key)
		}
	}
	return nil
}

// create makes the account with what can only be said at creation, and then treats it as any other.
// A missing group is an error only here, since in check mode an earlier task may have been about to make it.
func (u user) create(host *module.Host, have userState) error {
	if err := u.requireGroups(have); err != nil {
		return err
	}
	if err := module.Steps(module.Func(u.makeParents), u.add(have)).Do(host); err != nil {
		return err
	}
	u.UpdatePassword, u.Append = "always", true
	if have.suite == busyBox && u.Password == nil {
		u.Password = new("*") // adduser leaves it locked, which there also bars logins by key
	}
	have, err := u.Read(host.Reader)
	if err != nil || have.User == nil {
		return err
	}
	rest, err := u.differences(have)
	for _, d := range rest {
		if err == nil && d.Action != nil {
			err = d.Action.Do(host)
		}
	}
	return err
}

func (u user) add(have userState) module.Action {
	common := slices.Concat(module.Option("-u", u.UID), module.Option("-s", u.Shell), loginDef("UID_MIN", u.UIDMin), loginDef("UID_MAX", u.UIDMax))
	if u.CreateHome {
		common = slices.Concat(common, module.Option("-k", u.Skeleton), loginDef("UMASK", u.Umask))
	}
	if have.suite == busyBox {
		return edit(u.Name, "adduser", "-D", common, module.Option("-G", u.Group), module.Option("-g", u.Comment),
			module.Option("-h", u.Home), module.Flag("-H", !u.CreateHome), module.Flag("-S", u.System))
	}
	if u.Password != nil && isMarker(u.field()) { // later, one marker may count as another
		common = append(common, "-p", u.field())
	}
	namesake := u.Group == nil && have.groups[u.Name] != nil
	return edit(u.Name, have.suite.program("useradd"), common, module.Flag("-o", u.NonUnique && u.UID != nil),
		module.Option("-g", u.Group), module.Flag("-N", namesake && !u.Local), module.Flag("-n", namesake && u.Local),
		module.Option("-c", u.Comment), module.Option("-d", u.Home), module.Flag("-m", u.CreateHome && !u.Local),
		module.Flag("-M", !u.CreateHome), module.Flag("-r", u.System), when(have.selinux, module.Option("-Z", u.SEUser)))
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
}

func compare[T comparable](o *options, name string, have T, want *T, flag string, more ...string) {
	if d := module.Attribute(name, have, want, nil); d != nil {
		o.differences, o.args = append(o.differences, d...), slices.Concat(o.args, module.Option(flag, want), more)
	}
}

func (o *options) by(program, name string) []module.Difference {
	return module.Together(edit(name, program, o.args), o.differences)
}

// differences are those of an account that exists.
func (u user) differences(have userState) ([]module.Difference, error) {
	if err := u.requireGroups(have); err != nil {
		return nil, err
	}
	var o options
	compare(&o, "uid", have.UID, u.UID, "-u", module.Flag("-o", u.NonUnique)...)
	if u.Group != nil {
		compare(&o, "group", have.GID, &have.groups[*u.Group].GID, "-g")
	}
	compare(&o, "comment", have.Comment, u.Comment, "-c")
	compare(&o, "home", have.Home, u.Home, "-d", module.Flag("-m", u.MoveHome)...)
	compare(&o, "shell", have.Shell, u.Shell, "-s")
	if have.suite == busyBox && o.args != nil {
		return nil, needsShadow(o.differences[0].What)
	}
	return slices.Concat(
		o.by(have.suite.program("usermod"), u.Name),
		u.membership(have),
		u.passwordDifferences(u.Name, have.shadow, have.suite),
		when(u.CreateHome && !have.homeExists, module.Needs("home created", u.onAccount(u.makeHome))),
		when(u.needsKey(have), module.Needs("ssh key generated", u.onAccount(u.installKey))),
	), nil
}

func (u user) needsKey(have userState) bool { return u.GenerateKey && (u.Force || !have.key.taken) }

// keyFirst has a key that is needed generated before the first of the differences' actions.
func (u user) keyFirst(have userState, differences []module.Difference) []module.Difference {
	if u.needsKey(have) {
		first := &differences[slices.IndexFunc(differences, func(d module.Difference) bool { return d.Action != nil })]
		first.Action = module.Steps(module.Func(u.generateKey), first.Action)
	}
	return differences
}

// onAccount makes an action of a step that needs the account as the steps before it have left it.
func (u user) onAccount(step func(*module.Host, *module.User) error) module.Action {
	return module.Func(func(host *module.Host) error {
		account, err := host.User(u.Name)
		if account == nil {
			return module.Failf("The account %s has gone: %v", u.Name, err)
		}
		return step(host, account)
	})
}

func (u user) membership(have userState) []module.Difference {
	if u.Groups == nil {
		return nil
	}
	want := slices.Clone(when(u.Append, have.memberOf))
	for _, key := range u.otherGroups() {
		want = append(want, have.groups[key].Name)
	}
	want = slices.Compact(slices.Sorted(slices.Values(want)))
	joining, leaving := missingFrom(have.memberOf, want), missingFrom(want, have.memberOf)

	var steps []module.Action
	switch {
	case have.suite == shadowUtils && u.Append:
		steps = append(steps, edit(u.Name, "usermod", "-a", "-G", strings.Join(joining, ",")))
	case have.suite == shadowUtils:
		steps = append(steps, edit(u.Name, "usermod", "-G", strings.Join(want, ",")))
	default:
		for _, name := range slices.Concat(joining, leaving) {
			steps = append(steps, have.suite.toggleMember(name, u.Name, slices.Contains(joining, name)))
		}
	}
	return module.Attribute("groups", strings.Join(have.memberOf, ","), new(strings.Join(want, ",")), module.Steps(steps...))
}

func (s suite) toggleMember(group, member string, join bool) module.Action {
	if s == libuser {
		return edit(group, "lgroupmod", module.Flag("-M", join), module.Flag("-m", !join), member)
	}
	return edit(group, module.Either(join, "adduser", "delgroup"), member)
}

func missingFrom(have, want []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(name string) bool { return slices.Contains(have, name) })
}
