package watch

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/service"
)

const waitingSchema = "muster_waiting_plan_v1"

// Waiting is a schedule's latest plan, which waits for an approver. It is kept in a file and not in the record, since it has
// diffs, and only this machine has its key.
type Waiting struct {
	Schema string `json:"schema"`
	// ID stays while each new plan has the same files and the same report, so that nobody's reading is cut short for nothing.
	ID       string    `json:"id"`
	Schedule string    `json:"schedule"`
	Made     time.Time `json:"made"`
	// Request is the fingerprint of the schedule's.
	Request string        `json:"request"`
	Plan    *service.Plan `json:"plan"`
	// LeftOut are the schedule's hosts on which planning did not come to its end, and which this plan does not have.
	LeftOut []string `json:"left_out,omitempty"`
}

func (k *keeper) waitingPath() string {
	// Some file systems do not tell names apart by their case.
	return filepath.Join(k.watcher.StateDir, k.Name+"-"+ipc.Fingerprint(k.Name)[:8]+".json")
}

// readWaiting returns nil for a file that is missing or unfit. The next turn makes another.
func readWaiting(path string) *Waiting {
	var w Waiting
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &w) != nil || w.Schema != waitingSchema || w.Plan == nil || w.Plan.Review == nil {
		return nil
	}
	return &w
}

func (k *keeper) waitingAs(id string) *Waiting {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.waiting == nil || k.waiting.ID != id {
		return nil
	}
	return k.waiting
}

// leaveWaiting puts a turn's plan, if it has one, in the place of the last.
func (k *keeper) leaveWaiting(found findings) error {
	plan, old := found.plan, k.waiting // which only this goroutine changes
	if plan == nil {
		k.dropWaiting()
		return nil
	}
	w := &Waiting{waitingSchema, plan.ID, k.Name, found.sighting.At, ipc.Fingerprint(k.Request), plan, found.leftOut}
	if old != nil && old.Plan.Review.Digest == plan.Review.Digest && ipc.Fingerprint(old.Plan.Report) == ipc.Fingerprint(plan.Report) {
		w.ID = old.ID
	}
	text, err := json.Marshal(w)
	if err == nil {
		err = atomicfile.Write(k.waitingPath(), text)
	}
	if err != nil {
		k.discard(plan)
		k.dropWaiting()
		return err
	}
	if k.locked(func() { k.waiting = w }); old != nil {
		k.discard(old.Plan)
	}
	return nil
}

func (k *keeper) dropWaiting() {
	if old := k.waiting; old != nil {
		k.locked(func() { k.waiting = nil })
		os.Remove(k.waitingPath()) // if it stays, it is refused as stale
		k.discard(old.Plan)
	}
}
