package journal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/module/inspect"
)

// An undoer takes back the steps of one account's journal.
type undoer struct {
	ctx  context.Context
	host *inspect.Local
	*history
	// keeper, if set, keeps what the undo replaces in its turn. An undo that nobody asked for has none: it must work on
	// a full disk. It also follows its run so closely that what an action which was cut short has left is the run's.
	keeper *Keeper
	// left has the subjects that were not taken back, and the entries whose account was not.
	left map[string]bool
}

// list tells of each step, and of how its subject stands now.
func (u *undoer) list() (items []*Item) {
	for _, e := range u.entries {
		for _, s := range e.notes {
			items = append(items, s.item())
		}
		for _, steps := range byTable(e.rows) {
			items = append(items, u.listRows(steps)...)
		}
		for _, s := range e.files {
			if i := s.item(); i.Verdict == Settled || u.listFile(s, i) {
				items = append(items, i)
			}
		}
	}
	return items
}

// byTable splits steps into the runs of them that are restored together. Any other step stands alone.
func byTable(steps []*step) (groups [][]*step) {
	for i, s := range steps {
		if i > 0 && tableOf(s.kind) != nil && s.entry == steps[i-1].entry && s.kind == steps[i-1].kind && s.how == steps[i-1].how {
			groups[len(groups)-1] = append(groups[len(groups)-1], s)
		} else {
			groups = append(groups, []*step{s})
		}
	}
	return groups
}

func (u *undoer) listRows(steps []*step) (items []*Item) {
	t := tableOf(steps[0].kind)
	now, err := t.read(u.host, steps[0].how)
	lost := u.lost(t, steps)
	for _, s := range steps {
		i := s.item()
		switch items = append(items, i); {
		case i.Verdict == Settled:
		case err != nil:
			i.moved = err.Error()
		case now[s.name] == s.before:
		case lost[s] != "":
			i.Verdict, i.Why = Lost, lost[s]
		default:
			i.moved = u.rowMoved(t, s, now[s.name])
		}
	}
	return items
}

func (u *undoer) lost(t table, steps []*step) map[*step]string {
	if fallible, ok := t.(fallibleTable); ok {
		return fallible.lost(u.host, steps)
	}
	return nil
}

// rowMoved says why a row may not be overwritten, if it may not.
func (u *undoer) rowMoved(t table, s *step, now string) string {
	gradual, _ := t.(gradualTable)
	switch {
	case s.cutShort && u.keeper != nil && !slices.Contains(s.expected[s.name], now):
		return "the run was cut short here, and a change of its own cannot be told from a later one"
	case now == s.after, s.mark == markBegun && gradual != nil && gradual.halfway(s, now):
		return ""
	case now == "":
		return "it has been removed since"
	}
	return "it has changed since"
}

// listFile reports whether there is anything to tell.
func (u *undoer) listFile(s *step, i *Item) bool {
	now, err := look(s.name, s.kind == kindFile)
	before := unpackFile(s.before)
	i.inodes = slices.DeleteFunc([]string{before.inode, unpackFile(s.after).inode}, func(inode string) bool { return inode == "" })
	switch {
	case err != nil:
		i.moved = err.Error()
	case s.cutShort && now.untouched(before):
		return false
	case !now.same(before):
		i.moved, i.dressed = s.fileMoved(now)
	}
	if s.kind == kindFile && now.isDir() && !before.isDir() && (s.cutShort || unpackFile(s.after).isDir()) {
		i.holds = inspect.Names(u.host, s.name)
	}
	return true
}

// exposing are the bits of a mode by which others read a file, or run it as its owner or group.
const exposing = 0o6044

// fileMoved says why a path may not be overwritten, if it may not.
func (s *step) fileMoved(now file) (substance, attributes string) {
	before, after := unpackFile(s.before), unpackFile(s.after)
	if !s.cutShort && s.mark != markBegun {
		substance, attributes = moved(after, now)
		written := now.isRegular() && (now.modified != after.modified || now.size != after.size)
		if written && !s.contentKnown && before.perm&^now.perm&exposing != 0 {
			attributes = cmp.Or(attributes, "it has been written since, and its earlier mode would open that to others")
		}
		return substance, attributes
	}
	// An action or an undo was killed here. It may have left any attributes, but no content other than these.
	known := append([]string{before.substance(), after.substance()}, s.expected[s.name]...)
	switch empty := !now.exists() || now.isDir() || now.isRegular() && now.size == 0; {
	case s.kind == kindAttributes && now.kind != before.kind:
		return moved(before, now)
	case s.kind == kindAttributes, empty, slices.Contains(known, now.substance()), slices.Contains(s.made, s.name):
		return "", ""
	}
	return "its content has changed since", ""
}

// take takes back the steps that have some ids, in that order, and returns the outcome of each.
func (u *undoer) take(ids []string) (outcomes []string) {
	byID := map[string]*step{}
	for _, e := range u.entries {
		for _, s := range e.steps() {
			byID[s.id()] = s
		}
	}
	steps := make([]*step, len(ids))
	for n, id := range ids {
		first, _, _ := strings.Cut(id, "\x00")
		// A row of an entry that was cut short is no step once it is as before.
		steps[n] = cmp.Or(byID[first], &step{entry: &entry{}, kind: kindLost, mark: markDone})
	}
	record := func(group []*step, errs []error) {
		for n, s := range group {
			outcomes = append(outcomes, u.conclude(s, ids[len(outcomes)], errs[n]))
		}
	}
	for groups := byTable(steps); len(groups) > 0; groups = groups[1:] {
		users := groups[0]
		if users[0].kind != kindUser || len(groups) == 1 || groups[1][0].kind != kindGroup || groups[1][0].entry != users[0].entry {
			record(users, u.takeGroup(users))
			continue
		}
		// A user and its group are one entry of the undo's journal too, so that the user goes first if that is undone.
		both, before := slices.Concat(users, groups[1]), len(outcomes)
		groups = groups[1:]
		err := u.journaled(users[0], scope{tables: []watchedTable{{kind: kindUser}, {kind: kindGroup}}}, func() error {
			record(users, u.takeGroup(users))
			record(groups[0], u.takeGroup(groups[0]))
			return nil
		})
		if len(outcomes) == before {
			record(both, slices.Repeat([]error{err}, len(both)))
		}
	}
	return outcomes
}

// conclude notes how a step, which may stand for several ids, has ended, and returns its outcome.
func (u *undoer) conclude(s *step, ids string, err error) string {
	verdict := verdictOf(s, err)
	if verdict == Conflict || verdict == Failed || verdict == Lost {
		u.left[s.subject()], u.left[s.entry.id] = true, u.left[s.entry.id] || s.kind == kindUser
		if s.mark == markBegun && verdict == Conflict {
			u.setMark(s, s.id(), "")
		}
	} else if s.mark != markDone {
		for id := range strings.SplitSeq(ids, "\x00") {
			u.setMark(s, id, markDone)
		}
	}
	return pack(string(verdict), fmt.Sprint(cmp.Or[any](err, "")))
}

var errSettled = errors.New("")

// lostError is the failure of a step that cannot be taken back.
type lostError string

func (l lostError) Error() string { return string(l) }

func verdictOf(s *step, err error) Verdict {
	_, isConflict := errors.AsType[conflict](err)
	_, isLost := errors.AsType[lostError](err)
	switch {
	case err == nil && s.item().isRepeated():
		return Repeat
	case err == nil:
		return Restore
	case errors.Is(err, errSettled):
		return Settled
	case isConflict:
		return Conflict
	case isLost:
		return Lost
	}
	return Failed
}

// setMark may fail, as on a full disk. A later undo then finds the step done, or at worst a conflict.
func (u *undoer) setMark(s *step, id, mark string) {
	if l, err := u.log(); err == nil {
		_ = l.appendOne(tagMark, id, mark)
	}
	s.mark = mark
}

func (u *undoer) takeGroup(steps []*step) []error {
	s := steps[0]
	if t := tableOf(s.kind); t != nil {
		return u.takeRows(t, steps)
	}
	if s.item().isRepeated() {
		return []error{cmp.Or(u.ctx.Err(), u.repeat(s))}
	}
	if err := u.obstacle(s); err != nil {
		return []error{err}
	}
	return []error{u.takeFile(s)}
}

func (u *undoer) obstacle(s *step) error {
	switch {
	case s.mark == markDone:
		return errSettled
	case u.left[s.subject()]:
		return conflict("a later change to it stays")
	case u.left[s.entry.id]:
		return conflict("its account stays as it is")
	}
	return u.ctx.Err()
}

// journaled makes a change that the undo's own journal has been told of.
func (u *undoer) journaled(of *step, s scope, change func() error) error {
	if u.keeper == nil || u.keeper.open != nil {
		return change()
	}
	c := u.keeper.call
	c.Route, c.Task, c.NoLog = of.route, of.task, of.noLog
	if err := u.keeper.begin(s); err != nil {
		return err
	}
	return cmp.Or(change(), u.keeper.After())
}

func (u *undoer) takeRows(t table, steps []*step) []error {
	errs := make([]error, len(steps))
	failAll := func(err error) []error { return slices.Repeat([]error{err}, len(steps)) }
	if locked, ok := t.(lockedTable); ok {
		release, err := locked.lock()
		if err != nil {
			return failAll(err)
		}
		defer release()
	}
	now, err := t.read(u.host, steps[0].how)
	if err != nil {
		return failAll(err)
	}
	var due []*step
	lost, watched := u.lost(t, steps), watchedTable{kind: steps[0].kind, how: steps[0].how, expected: rows{}}
	for n, s := range steps {
		switch why := u.rowMoved(t, s, now[s.name]); {
		case now[s.name] == s.before && !u.left[s.subject()]:
			errs[n] = errSettled
		case u.obstacle(s) != nil:
			errs[n] = u.obstacle(s)
		case why != "":
			errs[n] = conflict(why)
		case lost[s] != "":
			errs[n] = lostError(lost[s])
		default:
			due, watched.expected[s.name] = append(due, s), s.before
		}
	}
	if due == nil {
		return errs
	}
	err = u.journaled(due[0], scope{tables: []watchedTable{watched}}, func() error {
		for _, s := range due {
			u.setMark(s, s.id(), markBegun)
		}
		return t.restore(u.host, due)
	})
	for n := range errs {
		errs[n] = cmp.Or(errs[n], err)
	}
	return errs
}

func (u *undoer) takeFile(s *step) error {
	want := unpackFile(s.before)
	if parent := s.byPath[filepath.Dir(s.name)]; parent != nil && u.left[parent.name] && parent.after == "" && want.exists() {
		u.left[s.name] = true
		return conflict("its folder has been made again since") // and may be open to others
	}
	p, err := enter(s.name)
	if errors.Is(err, fs.ErrNotExist) {
		if want.exists() {
			return conflict("its folder has gone since")
		}
		return errSettled
	} else if err != nil {
		return err
	}
	defer p.release()
	// The name is the step's, so that the next undo clears up after one that is killed.
	staged := fmt.Sprintf(".muster-%.7x", sha256.Sum256([]byte(s.id())))
	if s.mark == markBegun {
		os.Remove(p.dir + staged)
	}
	digest := digestOf
	if s.kind == kindAttributes {
		digest = nil
	}
	now, err := p.read(digest)
	if err != nil {
		return err
	}
	if why := cmp.Or(s.fileMoved(now)); why != "" && !now.same(want) {
		return conflict(why)
	} else if why != "" || now.untouched(want) && !s.setsTime() {
		return errSettled
	}
	watched := scope{paths: []watchedPath{{path: s.name, content: s.kind == kindFile}}}
	return u.journaled(s, watched, func() error {
		if u.setMark(s, s.id(), markBegun); s.kind == kindAttributes {
			return s.restoreAttributes(p, want, now)
		}
		// Keeping it has taken time.
		if again, err := p.read(nil); err != nil || again.inode != now.inode || again.modified != now.modified && !now.isDir() {
			return cmp.Or[error](err, errSwapped)
		}
		if err := u.expect(s, want, staged); err != nil {
			return err
		}
		return p.writable(func() error { return p.put(want, now, staged, u.source(s, want)) })
	})
}

// expect tells the undo's own journal what it would otherwise take for another program's work, were it killed now.
func (u *undoer) expect(s *step, want file, staged string) error {
	k := u.keeper
	if k == nil || !want.exists() {
		return nil
	}
	return cmp.Or(k.Making(filepath.Join(filepath.Dir(s.name), staged)), k.log.appendOne(tagExpected, k.open.number, s.name, want.substance()))
}

// restoreAttributes leaves alone a time that has come of a later write.
func (s *step) restoreAttributes(p place, want, now file) error {
	ours := now.modified == unpackFile(s.after).modified || s.cutShort && now.modified < s.began+int64(10*time.Second)
	if err := p.dress(want, now); err != nil || !ours || now.modified == want.modified {
		return err
	}
	return p.setModified(want)
}

// source offers the very file where that has other names, and is still as it was.
func (u *undoer) source(s *step, want file) source {
	from := source{write: kept(s.log, s.at, want)}
	if link := u.path(inodePrefix + want.inode); want.isRegular() && want.links > 1 {
		if now, err := look(link, true); err == nil && now.same(want) {
			from.inode = link
		}
	}
	return from
}

// dropLinks takes the journal's names off files once they cannot be needed, so that each has as many as it had.
func (u *undoer) dropLinks() {
	for _, e := range u.entries {
		if slices.ContainsFunc(e.files, func(s *step) bool { return s.mark != markDone && unpackFile(s.before).links > 1 && s.kind == kindFile }) {
			return
		}
	}
	for _, e := range u.entries {
		for _, s := range e.files {
			if before := unpackFile(s.before); before.isRegular() && before.links > 1 {
				os.Remove(u.path(inodePrefix + before.inode))
			}
		}
	}
}

// commandNotFound is a shell's status for that.
const commandNotFound = 127

// repeat lets pass a command whose program has gone with the run.
func (u *undoer) repeat(s *step) error {
	return u.journaled(s, scope{notes: []note{{s.kind, s.name, s.how}}}, func() error {
		if s.kind == kindRestart {
			return restart(u.host, s.how)
		}
		out, err := query(u.host, unpackCommand(s.how))
		if errors.Is(err, fs.ErrNotExist) || out.Code == commandNotFound {
			return errSettled
		} else if err == nil && out.Code != 0 {
			return fmt.Errorf("it ended with status %d. %s", out.Code, strings.TrimSpace(out.Stderr))
		}
		return err
	})
}
