package account

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
)

// Stages makes or changes the account, and then gives it the home and the key that it lacks.
func (u user) Stages(stages *module.Stages) error {
	first, err := module.Converge(stages, keyFirst{u})
	if err != nil {
		return err
	}
	before, now := first.Before.userState, first.After().userState
	if before.User == nil && now.User != nil {
		if _, err := module.Converge(stages, newUser{u}); err != nil {
			return err
		}
	}
	if now.User != nil && u.State == "present" && (before.User == nil || u.CreateHome && !before.homeExists || first.Before.keygen != nil) {
		last, err := module.Converge(stages, belongings{user: u, isNew: before.User == nil, generated: first.Before.keygen != nil})
		if err != nil {
			return err
		}
		now = last.After().userState
	}
	u.report(stages.Task, before.User != nil, now)
	return nil
}

// keyFirst is the account, with a key that it will need generated before anything else is done.
type keyFirst struct{ user }

type keyedState struct {
	userState
	keygen act.Action
}

func (k keyFirst) Read(task *module.Task) (have keyedState, err error) {
	if have.userState, err = k.user.Read(task); err == nil && k.State == "present" && k.needsKey(have.userState) {
		have.keygen, err = k.generateKey(task)
	}
	return have, err
}

func (k keyFirst) Compare(have keyedState) ([]module.Difference, error) {
	differences, err := k.user.Compare(have.userState)
	if have.keygen != nil {
		differences = append(module.Quietly(module.Needs("ssh key prepared", have.keygen)), differences...)
	}
	return differences, err
}

// newUser is an account that has just been made with what can only be said at creation. The rest is part of that change.
type newUser struct{ user }

func (n newUser) Compare(have userState) ([]module.Difference, error) {
	n.UpdatePassword, n.Append = "always", true
	if have.suite == busyBox && n.Password == nil {
		n.Password = new("*") // adduser leaves it locked, which there also bars logins by key
	}
	differences, err := n.differences(have)
	return module.Quietly(differences), err
}

// belongings are the home and the key of an account that is as declared.
type belongings struct {
	user
	isNew, generated bool
}

type belongingsState struct {
	userState
	makeHome, installKey act.Action
}

func (b belongings) Read(task *module.Task) (have belongingsState, err error) {
	if have.userState, err = b.user.Read(task); err != nil {
		return have, err
	} else if have.User == nil {
		return have, fail.Errorf("The account %s has gone.", b.Name)
	}
	if b.CreateHome && !have.homeExists {
		have.makeHome = b.makeHome(task.Host, have.User)
	}
	switch {
	case !b.generated || !b.needsKey(have.userState):
	case !have.homeExists && !b.CreateHome && !filepath.IsAbs(b.KeyFile) && !task.CheckMode():
		err = fail.Errorf("User %s home directory does not exist", b.Name)
	default:
		have.installKey, err = b.installKey(task, have.User, have.key.path)
	}
	return have, err
}

func (b belongings) Compare(have belongingsState) ([]module.Difference, error) {
	differences := slices.Concat(
		when(have.makeHome != nil, module.Needs("home created", have.makeHome)),
		when(have.installKey != nil, module.Needs("ssh key generated", have.installKey)))
	if b.isNew {
		return module.Quietly(differences), nil
	}
	return differences, nil
}

func (u user) report(task *module.Task, existed bool, after userState) {
	if task.CheckMode() && existed == (u.State == "absent") {
		return
	}
	returnOutput(task)
	task.Return("name", u.Name, "state", u.State)
	switch {
	case u.State == "absent" && existed:
		task.Return("force", u.Force, "remove", u.Remove)
		return
	case u.State == "absent":
		return
	case existed:
		task.Return("append", u.Append, "move_home", u.MoveHome)
	default:
		task.Return("system", u.System, "create_home", u.CreateHome)
	}
	if u.Password != nil {
		task.Return("password", "NOT_LOGGING_PASSWORD")
	}
	if after.User != nil {
		task.Return("uid", after.UID, "group", after.GID, "comment", after.Comment, "home", after.Home, "shell", after.Shell,
			"groups", strings.Join(after.memberOf, ","))
		u.reportKey(task, after.key)
	}
}
