package run

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
)

// Request says what to run, where and how. It is plain data, which flags or a service call fill in. A zero field leaves
// the matter to the settings.
type Request struct {
	Purpose Purpose
	// Playbooks are run in order. A request with Adhoc has none.
	Playbooks []string
	Adhoc     *Adhoc
	// Dirs stand in for the folders of playbooks, where there are none: plugins and collections are looked for in them.
	Dirs []string
	Inputs
	// planned says that a plan is being applied.
	planned bool

	Tags, SkipTags      []string
	StartAt             string
	Step, ForceHandlers bool
	Check, Diff, Live   bool
	Forks               *int
	ModulePaths         []string
	Connection          connection.Flags
	Login               LoginSources
	List                Listing
	Undoing

	// FailOn names the gates, which fail a run that no host failed.
	FailOn []string
	// ResultPath is a file to write the result to.
	ResultPath string
	// Warm is how long its logins stay open for the next run, as the user wrote it. Empty leaves that to the setting.
	Warm string
	// Lock keeps the run off each host while another run is on it.
	Lock Lock
	// Resumes is set by [Resume].
	Resumes *record.Info
	// Undoes is set by [Undo].
	Undoes *Undoes
	// Reviewed is set for the execution of a service's review.
	Reviewed *Reviewed
}

// Purpose is what a run is opened for.
type Purpose int

// The purposes. Only the first is recorded.
const (
	ToExecute  Purpose = iota // it contacts hosts, unless the request only lists
	ToRehearse                // it contacts hosts for a caller that takes its events, and changes no cache of facts
	ToPlan                    // as for a rehearsal, but only what will be the same in a later run is evaluated
	ToInspect                 // it only reads the project: no password for a host is fetched, and no callback loaded
)

// Inputs say what the hosts and their variables are.
type Inputs struct {
	Inventories []string
	Limit       string
	// ExtraVars are as -e takes them. Variables come over them, and are data in which nothing is evaluated.
	ExtraVars  []string
	Variables  *value.Dict
	Vault      VaultSources
	FlushCache bool
}

// Adhoc is one module, to run on the hosts that match a pattern.
type Adhoc struct {
	Pattern, Module, Args string
	// OneOf names hosts, of which the first that the inventory has takes the place of the pattern.
	OneOf []string
	// Background, Poll and Timeout are in seconds.
	Background, Poll, Timeout int
	OneLine                   bool
	// Tree is a folder to write each host's result to.
	Tree string
}

// Undoing says whether a run can be taken back, and when that happens unasked. Each field implies the first.
type Undoing struct {
	// Undoable has each host keep what the run replaces.
	Undoable bool
	// UndoOnFailure takes the run back on each host that it fails.
	UndoOnFailure bool
	// ConfirmWithin, if set, is how long a host waits for a new login before it takes the run back by itself.
	ConfirmWithin time.Duration
}

// Lock says whether a run must be alone on its hosts, and how long it waits for that at each.
type Lock struct {
	// Implied is true of the lock that an apply takes unasked, to guard its plan. Of a host that goes the slow way a plan
	// knows nothing, so that host does without.
	Implied bool
	Wanted  bool
	Wait    time.Duration
	// Off does without the lock that apply and undo take by themselves.
	Off bool
}

// Listing asks what a run would do, in place of the run.
type Listing struct{ Syntax, Hosts, Tasks, Tags bool }

// Wanted reports whether anything is to be listed.
func (l Listing) Wanted() bool { return l != Listing{} }

// Reviewed ties a run to a review, which has at most one. Such a run needs its record, and never waits for an operator.
type Reviewed struct {
	ID      string
	Targets []string
	// Limit is only for the record: the caller confines the inventory to the targets.
	Limit string
	// Sanction is for the record too.
	Sanction record.Sanction
}

func (r *Request) contactsHosts() bool { return r.Purpose != ToInspect && !r.List.Wanted() }

// dirs returns the folders beside which plugins and collections are looked for.
func (r *Request) dirs() []string { return slices.Concat(jinja.Map(r.Playbooks, filepath.Dir), r.Dirs) }

// sources returns the inventories.
func (in *Inputs) sources(cfg *config.Config) []string {
	if len(in.Inventories) == 0 {
		return config.Inventory.In(cfg)
	}
	return in.Inventories
}

// CommaSeparated splits each of the values at its commas.
func CommaSeparated(values []string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
