package template

import (
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
)

// Effects counts the lookups that have ended and may have changed something, such as pipe.
func (e *Engine) Effects() uint64 { return e.effects.Load() }

// Unseen returns an engine whose evaluations leave no trace, as long as reading those files leaves none. It warns of
// nothing, and what has an effect, varies or needs Python fails with a [value.Unknown].
func (e *Engine) Unseen(files *userfile.Loader) *Engine {
	other := *e
	other.opts.Project, other.opts.Planning, other.opts.Warn, other.opts.OnRead = files, true, nil, nil
	if e.opts.Plugins != nil {
		other.opts.Plugins = uncalled{e.opts.Plugins}
	}
	return &other
}

// uncalled are plugins that are neither looked for nor run.
type uncalled struct{ Plugins }

func (uncalled) Has(Kind, string) bool { return true }

func (uncalled) Call(_ *Templar, kind Kind, name string, _ []any, _ *value.Dict) (any, error) {
	return nil, value.Unknown("it depends on the " + string(kind) + " " + name)
}
