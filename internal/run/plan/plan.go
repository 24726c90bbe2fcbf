// Package plan finds out what a run would change, and keeps a later run to that.
//
// A [Planner] guides a run in which native modules act on an overlay of each machine, and whatever cannot be foreseen is
// left out, with all that depends on it. A [Guard] guides an ordinary run: between comparing and acting, each action must
// be in the plan, or belong to a step that the plan marked as not certain.
package plan

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/host/external"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire"
)

// Step is what a plan holds of one task on one host. A task that is certain to do nothing has none.
type Step struct {
	Host string `json:"host"`
	// Task is the task's place in its file.
	Task string `json:"task"`
	// Digests identify the actions that it is certain to take, and Changes tell of them.
	Digests []string `json:"digests,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Open says that it may do anything.
	Open bool `json:"open,omitempty"`
	// Opens says that from the Turn-th time that the host comes to the task, tasks may run that the plan has not seen.
	Opens Reach `json:"opens,omitempty"`
	Turn  int   `json:"turn,omitempty"`
}

// Reach is whose later tasks an unknown step bears on.
type Reach string

// The reaches.
const (
	ItsHost  Reach = "host"
	AllHosts Reach = "all"
)

// visit is a task on a host.
type visit struct{ host, task string }

func visitOf(start *event.TaskStart, host string) visit {
	return visit{host, fmt.Sprintf("%s:%d:%d", start.Pos.File, start.Pos.Line, start.Pos.Col)}
}

// hostKey derives the key that one host is given, so that none can test guesses at another's digests.
func hostKey(key []byte, host string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("host " + host))
	return mac.Sum(nil)
}

// onlyReads reports whether the author has said of a task that it is to run in check mode too, and changes nothing. That
// word counts only for what muster cannot look into. Ansible's own form of a native module that only reads needs none.
func onlyReads(task *playbook.Task, act *action.Action) bool {
	isFalse := func(name playbook.Keyword) bool {
		items := task.Keywords[name].Items()
		return len(items) == 1 && (items[0].Value == false || strings.EqualFold(items[0].Text(), "false"))
	}
	return act.OnlyReads && !act.Native ||
		(act.RunsCommand || !act.Native || act.MayOnlyRead) && isFalse(playbook.CheckMode) && isFalse(playbook.ChangedWhen)
}

// unforeseen says why a plan cannot follow an action at all, or "".
func unforeseen(task *playbook.Task, act *action.Action) string {
	switch async := task.Keywords[playbook.Async]; {
	case !act.Native:
		return cmp.Or(act.Unforeseen, "it runs "+act.Name+", which is not native")
	case async != nil && async.Text() != "0" && !act.Local:
		return "it runs in the background"
	}
	return act.Unforeseen
}

// isNative reports whether a call is for one of the modules that heed a plan.
func isNative(call *wire.Call) bool { return call.Module != external.Module }
