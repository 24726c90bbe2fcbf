// Package review finds what in plays will fail, without running them. A run refuses what is inevitable, and the command
// check lists all.
package review

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/vars"
)

// Kind says what a finding is about.
type Kind string

// The kinds.
const (
	Structure Kind = "playbook"
	Module    Kind = "module"
	Parameter Kind = "parameter"
	Argument  Kind = "argument"
	Handler   Kind = "handler"
	File      Kind = "file"
	Role      Kind = "role"
	Template  Kind = "template-syntax"
	Plugin    Kind = "plugin"
)

// Weight is how sure a finding is.
type Weight int

// The weights.
const (
	// Doubtful is what may do no harm: the failure is provided for, or the run may yet supply what is missing.
	Doubtful Weight = iota
	// Failing is a task that cannot do its work, whenever it is asked to.
	Failing
	// Inevitable is one that is also sure to be asked, if its play has a host.
	Inevitable
)

// Finding is something that is wrong in a project.
type Finding struct {
	*diag.Error
	Kind   Kind
	Weight Weight
	// Play is nil where no play could be read.
	Play *playbook.Play
}

// Reviewer looks at plays in the order in which they would run. Set its fields before the first call.
type Reviewer struct {
	Engine *engine.Engine
	Report func(Finding)
	// Thorough also looks at what a run has no need to know beforehand, and allows for being on another machine.
	Thorough bool
	// NoInventory says that the hosts only stand in for the real ones.
	NoInventory bool
	// Visit, Opened and Saw, if set, are shown each task, each template file, and what templates name.
	Visit  func(*engine.Reviewed)
	Opened func(path string)
	Saw    func(template.Survey)

	current *play
	// earlier are the tasks that have been passed, any of which may write a file.
	earlier []*task
	// unread is true once an include could not be read that the run may yet read.
	unread bool
	// notifications wait until all handlers are known, and topics holds those of every play.
	notifications []notification
	topics        topics
	checked       map[sighting]bool
}

// Setting is what is known of a play's surroundings.
type Setting int

// The settings.
const (
	Whole    Setting = iota // the play is as it runs
	Damaged                 // a part of it could not be read
	Fragment                // it stands in for whatever uses a role, or one file of a role
)

// play is a play under review.
type play struct {
	*playbook.Play
	reviewer *Reviewer
	setting  Setting
	topics   topics
	// handlers holds those that have been reviewed. Each use of a role adds its own again.
	handlers map[diag.Pos]bool
	// frame is that of its first task.
	frame *vars.Frame
	sight
	// local remembers whether one of its hosts is the controller.
	local *bool
}

// sight is what the review has missed of a play so far.
type sight struct {
	// unseen is true once an include has been passed that could not be looked into. It may end the play.
	unseen bool
	// hidesRoles is true if such an include may bring in roles that are not read in any other way.
	hidesRoles bool
}

// task is a task under review.
type task struct {
	*engine.Reviewed
	play *play
}

// Restart forgets the tasks that have been passed, for a playbook that runs on its own.
func (r *Reviewer) Restart() { r.earlier = nil }

// Play reviews a play. Its notifications are judged by [Reviewer.Finish].
func (r *Reviewer) Play(source *playbook.Play, setting Setting) {
	p := &play{Play: source, reviewer: r, setting: setting, sight: sight{hidesRoles: setting == Damaged}, handlers: map[diag.Pos]bool{}}
	r.current = p
	fail := func(err error) {
		if err != nil {
			r.Report(Finding{diag.Locate(err, diag.Playbook, p.Pos), Structure, Inevitable, nil})
		}
	}
	fail(r.Engine.CheckStrategy(source))
	fail(r.Engine.Review(source, func(seen *engine.Reviewed) {
		t := &task{seen, p}
		p.frame = cmp.Or(p.frame, seen.Frame)
		if t.noteTopics(); t.Handler {
			if p.handlers[t.Pos] {
				return
			}
			p.handlers[t.Pos] = true
		}
		if r.Visit != nil {
			r.Visit(seen)
		}
		if r.Thorough || t.Selected {
			t.check()
			r.earlier = append(r.earlier, t)
		}
		if t.Opaque {
			p.unseen, p.hidesRoles = true, p.hidesRoles || t.Role == nil || t.Builtin() == "include_role"
		}
	}))
}

// mayAct reports whether anything in the plays so far may make a change.
func (r *Reviewer) mayAct() bool { return r.unread || slices.ContainsFunc(r.earlier, (*task).mayAct) }

// Damage says that a part of a play could not be read, which may be one that an include was to bring in.
func (r *Reviewer) Damage(source *playbook.Play) {
	if r.current != nil && r.current.Play == source {
		r.current.hidesRoles = true
	}
}

func (t *task) check() {
	for _, problem := range t.Problems {
		t.checkProblem(problem)
	}
	thorough := t.play.reviewer.Thorough
	if t.Rescuable && !thorough {
		return
	}
	t.checkArguments()
	t.noteNotifications()
	if thorough || !t.Conditional {
		t.checkSource()
	}
	if thorough || t.Reached {
		t.checkTemplates()
	}
}

func (t *task) checkProblem(problem error) {
	_, unread := errors.AsType[engine.UnreadInclude](problem)
	missing, isMissing := errors.AsType[playbook.MissingError](problem)
	switch {
	case errors.Is(problem, action.ErrUnsupported):
		weight := Failing // nothing lets it pass for a success
		if t.Certain {
			weight = Inevitable
		}
		t.report(Module, weight, problem)
	case !unread:
		t.report(Structure, t.weight(t.judged()), problem)
	default:
		doubt := template.IsUndefined(problem) || t.mayAppear(cmp.Or(missing.File, t.Target(t.Args))) ||
			isMissing && (t.Conditional || t.play.setting == Fragment)
		weight := t.weight(doubt)
		if t.report(KindOf(problem), weight, problem); weight != Inevitable {
			t.play.unseen, t.play.hidesRoles = true, t.play.hidesRoles || missing.File == "" || doubt
			t.play.reviewer.unread = true
		}
	}
}

// KindOf returns the kind of an error from the reading of a playbook.
func KindOf(err error) Kind {
	switch missing, isMissing := errors.AsType[playbook.MissingError](err); {
	case !isMissing:
		return Structure
	case missing.Role != "":
		return Role
	}
	return File
}

// sighting is a part of a task, with all else on which the weight of its mistakes depends.
type sighting struct {
	part any
	pos  diag.Pos
	// play is nil where it makes no difference.
	play                                     *play
	reached, certain, conditional, rescuable bool
}

// first reports whether a part of the task is new. Large projects bring in the same roles and handlers again and again.
func (t *task) first(part any, pos diag.Pos) bool {
	r := t.play.reviewer
	if _, isTuple := part.(value.Tuple); isTuple || !pos.Known() {
		return true
	}
	key := sighting{part: part, pos: pos, conditional: t.Conditional, rescuable: t.Rescuable || t.switchedOff()}
	if !r.Thorough && t.Reached {
		key.play, key.reached, key.certain = t.play, true, t.Certain
	}
	if r.checked == nil {
		r.checked = map[sighting]bool{}
	}
	seen := r.checked[key]
	r.checked[key] = true
	return !seen
}

// judged reports whether the task's own conditions may turn its action's failure into a success.
func (t *task) judged() bool { return t.Keywords[playbook.FailedWhen] != nil }

// weight is that of a mistake which the task meets as soon as it runs, unless there is a doubt.
func (t *task) weight(doubt bool) Weight {
	switch {
	case doubt || t.Rescuable || t.switchedOff():
		return Doubtful
	case t.Certain && t.foreseeable():
		return Inevitable
	}
	return Failing
}

// foreseeable reports whether nothing that the review cannot see may keep the task from running as it is written.
func (t *task) foreseeable() bool {
	inCheckMode := t.play.reviewer.Engine.Check || t.Keywords[playbook.CheckMode] != nil
	return !t.play.reviewer.Thorough && !t.play.unseen && (!inCheckMode || t.Action == nil || !t.Action.SkipsUnjudged) &&
		(!t.Included || !t.mayAppear(t.Pos.File)) && !t.play.mayLoseHosts()
}

func (t *task) switchedOff() bool {
	return slices.ContainsFunc(t.Keywords[playbook.When].All(), func(when playbook.Setting) bool {
		return when.Value == false || when.Value == "false" || when.Value == "False"
	})
}

// mayLoseHosts reports whether an earlier play may change the inventory so that this one selects nothing.
func (p *play) mayLoseHosts() bool {
	pattern := p.Keywords[playbook.Hosts].Text()
	narrows := value.HasMarkup(pattern) || strings.Contains(pattern, "!")
	return slices.ContainsFunc(p.reviewer.earlier, func(t *task) bool {
		return t.play != p && (t.IsMeta() && t.Args.At(playbook.FreeForm) == "refresh_inventory" ||
			narrows && (t.Opaque || t.Builtin() == "group_by" || t.Builtin() == "add_host"))
	})
}

func (t *task) report(kind Kind, weight Weight, err error) {
	t.play.reviewer.Report(Finding{diag.Locate(err, diag.Playbook, t.Pos), kind, weight, t.play.Play})
}
