package engine

import (
	"errors"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
)

// Preflight refuses playbooks in which a task that is sure to run cannot, and warns of the other tasks that cannot.
func (e *Engine) Preflight(playbooks ...*playbook.Playbook) error {
	var refusals []error
	for _, pb := range playbooks {
		for _, play := range pb.Plays {
			refusals = append(refusals, e.preflight(play)...)
		}
	}
	return errors.Join(refusals...)
}

func (e *Engine) preflight(play *playbook.Play) (refusals []error) {
	if err := e.CheckStrategy(play); err != nil {
		return []error{err}
	}
	// A play for Windows hosts, say, stops nothing while the limit leaves it none.
	hasHosts := sync.OnceValue(func() bool {
		plan, err := e.Plan(play)
		return err == nil && len(plan.Hosts) > 0
	})
	err := e.Review(play, func(t *Reviewed) {
		for _, problem := range t.Problems {
			located := diag.Locate(problem, diag.Playbook, t.Pos)
			switch _, unread := errors.AsType[UnreadInclude](problem); {
			case unread || !t.Selected:
			case t.Certain && (!t.Rescuable || errors.Is(problem, action.ErrUnsupported)) && hasHosts():
				refusals = append(refusals, located)
			default:
				e.warn(diag.Warning{Msg: located.Error() + " The task fails if it is reached.", Pos: located.Pos, Hint: located.Hint})
			}
		}
	})
	return append(refusals, err)
}

// CheckStrategy refuses a play whose strategy muster lacks, unless that is a template.
func (e *Engine) CheckStrategy(play *playbook.Play) (err error) {
	if setting := play.Keywords[playbook.Strategy]; setting == nil {
		_, err = strategyNamed(e.settings.strategy, diag.Pos{})
	} else if !value.HasMarkup(setting.Text()) {
		_, err = strategyNamed(setting.Text(), setting.Pos)
	}
	return err
}
