package account

import (
	"strconv"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
)

type group struct {
	Name      string `arg:"name,required" doc:"The group's name."`
	State     string `arg:"state" choices:"absent,present" default:"present" doc:"Whether it should exist."`
	GID       *int64 `arg:"gid" doc:"Its numeric id."`
	NonUnique bool   `arg:"non_unique" default:"false" doc:"Allow an id that another group has."`
	System    bool   `arg:"system" default:"false" doc:"Take the id from the system range. Counts only at creation."`
	GIDMin    *int64 `arg:"gid_min" doc:"The lowest id to choose at creation."`
	GIDMax    *int64 `arg:"gid_max" doc:"The highest id to choose at creation."`
	Force     bool   `arg:"force" default:"false" doc:"Remove it even if it is a user's primary group."`
	Local     bool   `arg:"local" default:"false" doc:"Look only in /etc/group, and use libuser's programs."`
}

func (group) Rules() param.Rules {
	return param.Rules{If: []param.If{{Name: "non_unique", Is: true, Needs: []string{"gid"}}}}
}

func (group) Explain(failed *act.ExitError) error { return explain(failed) }

type groupState struct {
	*inspect.Group                // nil if there is none
	rival          *inspect.Group // the holder of the declared id, where libuser or an edit would not object to it
	suite          suite
	list           conf.File // /etc/group, under BusyBox
}

func (g group) check() error {
	switch {
	case g.Local && g.Force:
		return fail.Errorf("force is not a valid option for local, force=True and local=True are mutually exclusive")
	case g.Local && g.GIDMin != nil:
		return fail.Errorf("'gid_min' can not be used with 'local'")
	case g.Local && g.GIDMax != nil:
		return fail.Errorf("'gid_max' can not be used with 'local'")
	}
	return checkName(g.Name)
}

func (g group) Read(task *module.Task) (have groupState, err error) {
	if err := g.check(); err != nil {
		return have, err
	}
	have.suite = suiteOf(task.Host, g.Local)
	if have.list, err = have.suite.readList(task, "/etc/group"); err != nil {
		return have, err
	}
	if (g.Local || have.suite == busyBox && !g.NonUnique) && g.GID != nil {
		if have.rival, err = inspect.FindGroup(task.Host, strconv.FormatInt(*g.GID, 10)); err != nil {
			return have, err
		}
	}
	if g.Local {
		if entry, err := inspect.LocalEntry(task.Host, "/etc/group", g.Name); entry == nil {
			return have, err
		}
	}
	have.Group, err = inspect.FindGroup(task.Host, g.Name)
	if have.Group != nil && have.Name != g.Name {
		have.Group = nil // the name is a number, and was taken for an id
	}
	return have, err
}

func (g group) Compare(have groupState) ([]module.Difference, error) {
	gid := append(process.Option("-g", g.GID), process.Flag("-o", g.NonUnique)...)
	program, busy := have.suite.program, have.suite == busyBox
	switch {
	case g.State == "absent" && have.Group == nil:
		return nil, nil
	case g.State == "absent" && g.Force && busy:
		return nil, fail.Errorf("The force option is not supported for group deletion on this platform.")
	case g.State == "absent":
		return module.Removed(editGroup(g.Name, program("groupdel"), process.Flag("-f", g.Force))), nil
	case have.rival != nil && have.rival.Name != g.Name:
		return nil, fail.Errorf("GID '%d' already exists with group '%s'", *g.GID, have.rival.Name)
	case have.Group == nil:
		return module.Created(editGroup(g.Name, program("groupadd"), gid, process.Flag("-r", g.System && !busy), process.Flag("-S", g.System && busy),
			loginDef("GID_MIN", g.GIDMin), loginDef("GID_MAX", g.GIDMax))), nil
	case busy && g.GID != nil && *g.GID != have.GID:
		return editLine(have.list, g.Name, module.Attribute("gid", have.GID, g.GID, nil))
	}
	return module.Attribute("gid", have.GID, g.GID, editGroup(g.Name, program("groupmod"), gid)), nil
}

func (g group) Report(r *module.Report[groupState]) {
	if r.CheckMode() && r.Changed() && (r.Before.Group == nil || g.State == "absent") {
		return
	}
	returnOutput(r.Task)
	r.Return("name", g.Name, "state", g.State)
	if after := r.After(); after.Group != nil {
		r.Return("system", g.System, "gid", after.GID)
	}
}
