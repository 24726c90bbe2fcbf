package review

import (
	"errors"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
)

// Preflight refuses playbooks that are sure to fail, and warns of the other tasks that cannot succeed. A run that can
// change nothing can leave nothing half done: unless a name is wrong, it goes on and fails where Ansible does.
func Preflight(e *engine.Engine, playbooks []*playbook.Playbook) error {
	return preflight(e, playbooks, func(Kind) bool { return true })
}

// Names is [Preflight] for a command that runs nothing. It minds only the names of modules, parameters and keywords.
func Names(e *engine.Engine, playbooks []*playbook.Playbook) error {
	return preflight(e, playbooks, Kind.isName)
}

func (k Kind) isName() bool { return k == Structure || k == Module || k == Parameter }

func preflight(e *engine.Engine, playbooks []*playbook.Playbook, minds func(Kind) bool) error {
	var refusals []error
	refused, hidesTags, wrongName := map[string]bool{}, false, false
	r := &Reviewer{Engine: e, Visit: func(t *engine.Reviewed) { hidesTags = hidesTags || t.Opaque && t.Selected }}
	r.Report = func(f Finding) {
		switch said := diag.Describe(f.Error); {
		case f.Weight == Doubtful || !minds(f.Kind) || refused[said]:
		case f.Play == nil:
			refusals, wrongName = append(refusals, f.Error), true
		case f.Weight == Inevitable && hasHosts(e, f.Play):
			refused[said], refusals = true, append(refusals, exit.With(exitCode(f.Kind), f.Error))
			wrongName = wrongName || f.Kind.isName()
		default:
			e.Warn(diag.Warning{Msg: diag.Join(f.Err.Error(), consequence(f.Kind), ". "), Pos: f.Pos, Hint: f.Hint})
		}
	}
	for _, pb := range playbooks {
		for _, play := range pb.Plays {
			r.Play(play, Whole)
		}
	}
	if r.Finish(); refusals != nil && !wrongName && !r.mayAct() {
		refusals = nil
	}
	if !hidesTags && refusals == nil {
		for _, unmatched := range e.UnmatchedTags(e.Tags) {
			e.Warn(diag.Warning{Msg: unmatched.Error(), Hint: unmatched.Hint})
		}
	}
	return errors.Join(refusals...)
}

// hasHosts keeps a play for Windows hosts, say, from stopping anything while the limit leaves it none.
func hasHosts(e *engine.Engine, play *playbook.Play) bool {
	outline, err := e.Outline(play)
	return err == nil && len(outline.Hosts) > 0
}

func exitCode(kind Kind) exit.Code {
	if kind == Handler {
		return exit.Failure // as when the run comes to it
	}
	return exit.Parser
}

func consequence(kind Kind) string {
	if kind == Handler {
		return "The run fails if the task changes something."
	}
	return "The task fails if it is reached."
}
