package engine

import (
	"context"

	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire"
)

// Performer carries a task out, as [action.Action.Run] does.
type Performer func(context.Context, *action.Task) (*wire.Result, error)

// Interceptor is a sink that stands between each task and its action. It sees the evaluated arguments, under no_log
// too, and so answers for keeping them secret.
type Interceptor interface {
	// Intercept is called from any goroutine, once for each host and item. It returns what runs in the action's place,
	// and a number above zero that becomes the Call of the result's event.
	Intercept(*action.Action, *action.Task) (Performer, int)
}

func (c *common) intercept(act *action.Action, task *action.Task) (Performer, int) {
	if interceptor, ok := c.Sink.(Interceptor); ok {
		return interceptor.Intercept(act, task)
	}
	return act.Run, 0
}
