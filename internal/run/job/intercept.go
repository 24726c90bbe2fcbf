package job

import (
	"github.com/muster/muster/internal/run/action"
)

// Interceptor stands between each task and its action. It sees the evaluated arguments, under no_log too, and so answers
// for keeping them secret.
type Interceptor interface {
	// Intercept is called from any goroutine, once for each host and item. It returns what runs in the action's place,
	// and a number above zero that becomes the Call of the result's event.
	Intercept(*action.Action, *action.Task) (action.Func, int)
}
