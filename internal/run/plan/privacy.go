package plan

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire"
)

// A plan is passed around, so it shows the content only of files that anyone on their machine may read, now and after
// the run, and that no task has asked to keep quiet about.

const (
	privateContent = "Not everyone may read the file, so its content is shown only with --diff.\n"
	quietContent   = "Its content is not shown, since another task has the file under no_log or diff: false.\n"
)

// file is a path on a machine.
type file struct {
	on   *machine
	path string
}

// hide takes the secrets out of what the step shows.
func (s *planned) hide(r *job.Result) {
	masker := s.planner.secrets.Masker(r.Secret)
	s.shown.Reason, s.shown.Diff = masker.Text(s.shown.Reason), masker.Text(s.shown.Diff)
	for i, change := range s.shown.Changes {
		s.shown.Changes[i] = masker.Text(change)
	}
	if !r.Policy.NoLog && !s.start.NoLog {
		return
	}
	s.planner.keepQuiet(s.files)
	if s.shown.Diff = ""; len(s.shown.Changes) > 0 {
		s.shown.Changes = []string{"hidden by no_log"}
	}
	if s.shown.Kind == planreport.Fails {
		s.shown.Reason = job.Censored
	} else if s.shown.Reason != "" {
		s.shown.Reason = "hidden by no_log"
	}
}

func (p *Planner) keepQuiet(files []file) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range files {
		p.quiet[f] = true
	}
}

// closedFiles returns whether each path that the run gives a mode is closed to others when it ends.
func (p *Planner) closedFiles() map[file]bool {
	closed := map[file]bool{}
	for _, m := range p.machines {
		for _, change := range m.pending {
			if change.Kind == wire.Made || change.Kind == wire.Altered {
				opens := uint32(unix.S_IROTH)
				if change.Mode&unix.S_IFMT == unix.S_IFDIR {
					opens = unix.S_IXOTH
				}
				closed[file{m, change.Path}] = change.Mode != 0 && change.Mode&opens == 0
			}
		}
	}
	return closed
}

// shownDiff returns what may be shown of the step's diff, once all that the run does to its files is known.
func (s *planned) shownDiff(closed map[file]bool) string {
	if s.shown.Diff == "" {
		return ""
	}
	for _, f := range s.files {
		if s.planner.quiet[f] {
			return quietContent
		}
		for ; f.path != "/" && !s.planner.privateDiffs; f.path = path.Dir(f.path) {
			if closed[f] {
				return privateContent
			}
		}
	}
	return s.shown.Diff
}

// masked hides the secrets that have become known only after a step.
func masked(o planreport.Outcome, m mask.Masker) planreport.Outcome {
	o.Reason, o.Diff, o.Changes = m.Text(o.Reason), m.Text(o.Diff), slices.Clone(o.Changes)
	for i, change := range o.Changes {
		o.Changes[i] = m.Text(change)
	}
	return o
}
