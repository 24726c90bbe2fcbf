package subprocess

import (
	"fmt"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/ipc"
)

// progress is the sink that tells the parent of a run. It must pass on nothing that a template or a host produced.
type progress struct {
	send func(ipc.Frame)
	// targets and plays give the index in the review of each host, by name, and of each play, by the engine's id.
	targets map[string]int
	plays   map[int]int
}

func (p *progress) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlayStart:
		if _, begun := p.plays[e.ID]; !begun {
			p.plays[e.ID] = len(p.plays)
		}
		p.send(ipc.Frame{Kind: ipc.Play, Index: p.plays[e.ID]})
	case *event.TaskStart:
		p.send(ipc.Frame{Kind: ipc.Task, Task: e.ID, Name: clip(e.RawName), Action: clip(e.Action), Handler: e.Handler})
	case *event.Result:
		if index, isTarget := p.targets[e.Host]; isTarget && e.Item == nil {
			p.send(ipc.Frame{Kind: ipc.Host, Task: e.Task.ID, Index: index, State: e.State.Verdict(e.Ignored, e.Rescued)})
		}
	}
}

func clip(name string) string { return fmt.Sprintf("%.*s", ipc.MaxName, name) }
