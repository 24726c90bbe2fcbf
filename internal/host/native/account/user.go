package account

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
)

type user struct {
	Name      string   `arg:"name,required" aliases:"user" doc:"The account's name."`
	State     string   `arg:"state" choices:"absent,present" default:"present" doc:"Whether it should exist."`
	UID       *int64   `arg:"uid" doc:"Its numeric id."`
	NonUnique bool     `arg:"non_unique" default:"false" doc:"Allow an id that another user has."`
	UIDMin    *int64   `arg:"uid_min" doc:"The lowest id to choose at creation."`
	UIDMax    *int64   `arg:"uid_max" doc:"The highest id to choose at creation."`
	System    bool     `arg:"system" default:"false" doc:"Make it a system account. Counts only at creation."`
	Group     *string  `arg:"group" doc:"Its primary group."`
	Groups    []string `arg:"groups" doc:"Its other groups. It leaves those that are not listed, unless append is set."`
	Append    bool     `arg:"append" default:"false" doc:"Only add it to groups."`
	Comment   *string  `arg:"comment" doc:"Its description, the GECOS field."`
	Shell     *string  `arg:"shell,path" doc:"Its login shell."`
	SEUser    *string  `arg:"seuser" doc:"The SELinux user that it logs in as. Counts only at creation."`
	Local     bool     `arg:"local" default:"false" doc:"Look only in /etc/passwd, and use libuser's programs."`
	Force     bool     `arg:"force" default:"false" doc:"Remove it even if it is in use; with generate_ssh_key, replace the key."`
	Remove    bool     `arg:"remove" default:"false" doc:"Remove its home and mail with it."`
	home
	password
	sshKey

	Hidden        *bool   `arg:"hidden" doc:"For macOS. No effect on Linux."`
	LoginClass    *string `arg:"login_class" doc:"For the BSDs. No effect on Linux."`
	Profile       *string `arg:"profile" doc:"For Solaris. No effect on Linux."`
	Authorization *string `arg:"authorization" doc:"For Solaris. No effect on Linux."`
	Role          *string `arg:"role" doc:"For Solaris. No effect on Linux."`
}

func (user) Rules() param.Rules {
	return param.Rules{If: []param.If{{Name: "append", Is: true, Needs: []string{"groups"}}}}
}

type userState struct {
	// checking says that an earlier task may have been about to make a group that is missing.
	checking      bool
	*inspect.User // nil if there is none
	suite         suite
	list          conf.File // /etc/passwd, under BusyBox, for an account that is there
	shadow        shadowEntry
	memberOf      []string                  // sorted
	groups        map[string]*inspect.Group // the declared groups and the user's namesake; nil for one that does not exist
	primary       string                    // under BusyBox, which lists an account among the members of that group too
	homeExists    bool
	newHome       []string // the home that making the account would make, if any
	selinux       bool
	key           keyState
}

func (u user) check(task *module.Task) error {
	shadowOnly := slices.Concat(process.Flag("umask", u.Umask != nil), process.Flag("uid_min", u.UIDMin != nil), process.Flag("uid_max", u.UIDMax != nil))
	if u.Local && len(shadowOnly) > 0 {
		return fail.Errorf("'%s' can not be used with 'local'", shadowOnly[0])
	}
	if err := u.checkHash(task); err != nil {
		return err
	}
	return checkName(u.Name)
}

func (u user) Read(task *module.Task) (have userState, err error) {
	if err := u.check(task); err != nil {
		return have, err
	}
	have.suite, have.checking = suiteOf(task.Host, u.Local), task.CheckMode()
	if have.User, err = u.find(task.Host); err != nil || u.State == "absent" {
		return have, err
	}
	if have.selinux = u.SEUser != nil && facts.SELinuxEnabled(task.Host); u.SEUser != nil && !have.selinux {
		task.Warnf("'seuser' is ignored, because SELinux is not enabled on this host.")
	}
	if have.User == nil {
		have.newHome = u.newHome(task.Host, u.Name)
	}
	if err := u.readGroups(task.Host, &have); err != nil || have.User == nil {
		return have, err
	}
	if have.list, err = have.suite.readList(task, "/etc/passwd"); err != nil {
		return have, err
	}
	if have.suite == busyBox {
		if primary, _ := inspect.FindGroup(task.Host, strconv.FormatInt(have.GID, 10)); primary != nil { // it need have none
			have.primary = primary.Name
		}
	}
	have.homeExists = !errors.Is(task.Host.Access(u.homeOf(have.User), unix.F_OK), fs.ErrNotExist)
	have.key = u.readKey(task.Host, u.homeOf(have.User))
	have.shadow, err = u.readShadow(task.Host, have.User)
	return have, err
}

func (u user) find(host inspect.Reader) (*inspect.User, error) {
	if u.Local {
		if entry, err := inspect.LocalEntry(host, "/etc/passwd", u.Name); entry == nil {
			return nil, err
		}
	}
	found, err := inspect.FindUser(host, u.Name)
	if found != nil && !strings.EqualFold(found.Name, u.Name) && strings.Trim(u.Name, "0123456789") == "" {
		return nil, nil // the name is a number, and was taken for an id
	}
	return found, err
}

// otherGroups is the groups parameter, whose items may hold several names or none.
func (u user) otherGroups() []string {
	return strings.FieldsFunc(strings.Join(u.Groups, ","), func(r rune) bool { return r == ',' })
}

func (u user) declaredGroups() []string {
	if u.Group == nil {
		return u.otherGroups()
	}
	return append([]string{*u.Group}, u.otherGroups()...)
}

func (u user) readGroups(host inspect.Reader, have *userState) error {
	keys := u.declaredGroups()
	if have.User == nil {
		keys = append(keys, u.Name)
	}
	member := map[string]bool{}
	have.groups = map[string]*inspect.Group{}
	for _, key := range keys {
		g, err := inspect.FindGroup(host, strings.TrimSpace(key))
		if err != nil {
			return err
		}
		if have.groups[key] = g; g != nil && slices.Contains(g.Members, u.Name) {
			member[g.Name] = true
		}
	}
	local, err := inspect.LocalGroupsOf(host, u.Name)
	for _, g := range local {
		member[g.Name] = true
	}
	have.memberOf = slices.Sorted(maps.Keys(member))
	return err
}

func (u user) Compare(have userState) ([]module.Difference, error) {
	switch {
	case u.State == "present" && have.User == nil:
		if err := u.requireGroups(have); err != nil && !have.checking {
			return nil, err
		}
		return module.Created(act.Steps{u.makeParents(), within(act.Scope{Trees: append(have.newHome, mailbox(u.Name))}, u.add(have))}), nil
	case u.State == "present":
		return u.differences(have)
	case have.User == nil:
		return nil, nil
	}
	remove := editUser(u.Name, have.suite.program("userdel"), process.Flag("-f", u.Force && !u.Local), process.Flag("-r", u.Remove))
	if have.suite == busyBox {
		remove = editUser(u.Name, "deluser", process.Flag("--remove-home", u.Remove))
	}
	return module.Removed(within(act.Scope{Trees: when(u.Remove, []string{have.Home, mailbox(u.Name)})}, remove)), nil
}

func (user) Explain(failed *act.ExitError) error { return explain(failed) }
