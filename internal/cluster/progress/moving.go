package progress

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/internal/run/review"
)

// Waiting returns the targets that have not started, and have plays left.
func (a *Account) Waiting() []string {
	left := map[string]bool{}
	for _, u := range a.ledger.Unfinished() {
		left[u.Host] = true
	}
	allLeft := a.ledger.Empty() // nothing is known to have been finished
	return slices.DeleteFunc(slices.Clone(a.targets), func(name string) bool { return a.Taken(name) || !allLeft && !left[name] })
}

// Obstacle says why the hosts that are waiting cannot go on at another controller. It is empty if they can.
func (a *Account) Obstacle() string {
	if a.Review == nil || a.Review.Immovable != "" {
		return cmp.Or(a.Review, &Review{Immovable: "only a playbook's work can move"}).Immovable
	}
	if i := slices.IndexFunc(a.ties, a.Binds); i >= 0 {
		return fmt.Sprintf("%s in the play '%s' ties them to hosts that had started", a.ties[i], a.ties[i].Play)
	}
	return ""
}

// Binds reports whether a tie makes what a later controller would do depend on what went with an earlier one.
func (a *Account) Binds(tie review.Tie) bool {
	p := a.plays[tie.Play]
	if p == nil || tie.Kind.Portable() {
		return false
	}
	anyTaken := false
	for _, other := range a.plays {
		anyTaken = anyTaken || other.hasTaken
	}
	switch tie.Kind {
	case review.AnyErrorsFatal:
		return p.hasLost
	case review.RunOnce, review.ActiveHosts:
		return p.begun && p.hasTaken && p.hasWaiting
	case review.OthersFacts:
		return anyTaken && p.hasWaiting
	case review.Delegation:
		return anyTaken && p.hasWaiting || p.begun && p.hasTaken
	case review.ControllersFiles:
		return anyTaken && p.begun
	}
	return p.begun && p.hasTaken // what it did for those hosts lasts for the whole run
}
