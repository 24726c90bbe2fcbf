package action

import (
	"context"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/wire"
)

// deprecated returns the action for a module that ansible-core is going to remove in a release, in favour of another.
func deprecated(name, release, successor string) *Action {
	run := func(ctx context.Context, t *Task) (*wire.Result, error) {
		result, err := t.Remote.Call(ctx, &wire.Call{Module: name, Args: t.Args})
		if err == nil {
			result.Values.Set("deprecations", []any{value.DictOf(
				"msg", name+" has been deprecated. Use "+successor+" instead.", "collection_name", collection.Builtin, "version", release)})
		}
		return result, err
	}
	return &Action{Name: name, Run: run, OneCall: true, Async: true}
}
