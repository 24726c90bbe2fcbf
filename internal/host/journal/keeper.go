package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// Keeper is the [act.Journal] of one call. It writes nothing until there is something to keep.
type Keeper struct {
	ctx  context.Context
	host *inspect.Local
	call *wire.Journal
	log  *log
	// open is nil between entries.
	open *openEntry
	// restarting is set once the call has begun to restart a service that ran.
	restarting bool
	// told is set once it has been told of an action.
	told bool
}

// An openEntry is the record of an action that is under way.
type openEntry struct {
	number string
	scope
	lock *os.File
	// precious says that it has written down something that the action will replace.
	precious bool
	// files has each path that has been written down, and whether with its content.
	files map[string]bool
	// made has the paths of the executor's choosing, and linked the names given here to files that have several.
	made   []string
	linked map[string]string
	// folders has the real paths of those that it has been told of, and placed the files that were put in place.
	folders map[string]string
	placed  map[string]file
}

// NewKeeper returns the keeper of a call that has a journal.
func NewKeeper(ctx context.Context, call *wire.Call) *Keeper {
	// What an action left is to be read even if it was cancelled.
	host := inspect.NewLocal(context.WithoutCancel(ctx), inspect.EnvOf(call))
	return &Keeper{ctx: ctx, host: host, call: call.Journal}
}

// Run carries out a call, and keeps what it replaces. A foreign module is not muster's, and takes no actions.
func Run(ctx context.Context, call *wire.Call, foreign bool, run func(context.Context, *wire.Call) *wire.Result) *wire.Result {
	if call.Journal == nil || call.Check || call.Module == "async_status" { // a job's record is no part of the host's state
		return run(ctx, call)
	}
	k := NewKeeper(ctx, call)
	if foreign {
		return k.foreign(func() *wire.Result { return run(ctx, call) })
	}
	result := run(act.WithJournal(ctx, k), call)
	switch { // what has been done can no longer be refused
	case !result.Acted || k.log != nil || k.call.ReadsOnly:
	case k.told: // it had nothing to replace, which is not the same as a journal that is gone
		_ = k.note()
	default:
		_ = k.note(note{kindLost, "it acted on something other than the host", ""})
	}
	return result
}

func (k *Keeper) foreign(run func() *wire.Result) *wire.Result {
	if k.call.ReadsOnly {
		return run()
	}
	// An entry that never ends is one of which nothing is known, and an empty one changed nothing.
	if err := k.begin(scope{opaque: true}); err != nil {
		return failure(err)
	}
	result := run()
	if result == nil || result.Values.At("changed") == true || result.Values.At("failed") == true {
		_ = k.log.appendOne(tagNote, k.open.number, kindLost, "its module is not one of muster's own", "")
	}
	_ = k.After() // at worst it is listed as cut short
	return result
}

func (k *Keeper) note(notes ...note) error {
	if err := k.begin(scope{notes: notes, opaque: true}); err != nil {
		return err
	}
	return k.After()
}

// Before implements [act.Journal].
func (k *Keeper) Before(actions ...act.Action) error {
	k.told = true
	var s scope
	for _, action := range actions {
		if err := s.add(k, action); err != nil {
			return notKept(err)
		}
	}
	if s.isEmpty() {
		return nil
	}
	return k.begin(s)
}

func notKept(err error) error {
	if err == nil || errors.Is(err, errTakenBack) {
		return err
	}
	return fail.Errorf("The change was not made, because what it replaces cannot be kept for undo: %v.", err)
}

var errTakenBack = errors.New("The change was not made: the host heard nothing from the run in time, and is taking it back.")

// begin writes down the state of all in a scope.
func (k *Keeper) begin(s scope) (err error) {
	e := &openEntry{scope: s, files: map[string]bool{}, linked: map[string]string{}, folders: map[string]string{}, placed: map[string]file{}}
	defer func() {
		if err = notKept(err); err != nil {
			k.open = nil
			e.close()
		}
	}()
	if err := k.join(e); err != nil {
		return err
	}
	tables := make([]rows, len(s.tables))
	for i, w := range s.tables {
		if tables[i], err = w.read(k.host); err != nil {
			return err
		}
	}
	l, c := k.log, k.call
	k.open, e.precious = e, s.opaque || len(s.tables)+len(s.notes) > 0
	return k.keep(func() error {
		// Entries of one log are in order as they stand, so none may be numbered below an earlier one.
		l.entries, l.order = l.entries+1, max(l.order, c.Order)
		e.number = decimal(l.entries)
		l.add(tagBegin, e.number, decimal(l.order), decimal(c.Route), c.Task, flag(c.NoLog), c.Timer, decimal(time.Now().UnixNano()))
		for _, n := range s.notes {
			l.add(tagNote, e.number, n.kind, n.name, n.how)
		}
		for i, w := range s.tables {
			l.add(tagTable, e.number, w.kind, w.how, tables[i].pack())
			for name, expected := range w.expected {
				l.add(tagExpected, e.number, name, expected)
			}
		}
		return s.eachPath(k.keepFile)
	})
}

// join finds the log, and keeps an undo from starting in the middle of an entry.
func (k *Keeper) join(e *openEntry) error {
	if k.log == nil {
		var err error
		if k.log, err = logOf(k.call); err != nil {
			return err
		}
	}
	if !e.opaque { // a command may run for days
		var err error
		if e.lock, err = k.log.folder.lock(k.ctx, unix.LOCK_SH, lockPatience); err != nil {
			return err
		}
	}
	if k.call.Timer != "" && k.log.folder.timerState(k.call.Timer) != TimerWaiting {
		return errTakenBack
	}
	return nil
}

// keep adds to the log, and waits for the disk unless the action only adds files. A power cut in the middle of the run can
// then cost only that an undo leaves those.
func (k *Keeper) keep(fill func() error) error {
	err := k.log.append(func() error {
		if err := fill(); err != nil {
			return err
		}
		return k.log.admit(0, k.call.MaxBytes)
	})
	if err != nil {
		return err
	}
	if info, _ := inspect.Fstat(k.log.file); info != nil && info.Nlink == 0 {
		return fmt.Errorf("%s has been removed", k.log.folder)
	}
	if !k.open.precious {
		return nil
	}
	return syncData(k.log.file)
}

func (e *openEntry) close() {
	if e.lock != nil {
		release(e.lock)
	}
	// A file that is still in its place is not to have one name more than it had.
	for path, link := range e.linked {
		if now, _ := look(path, false); inodePrefix+now.inode == filepath.Base(link) {
			os.Remove(link)
		}
	}
}

// inodePrefix starts the name that a journal gives to a file which has other names, so that it can get its own back.
const inodePrefix = "inode-"

func (k *Keeper) keepFile(path string, content bool) error {
	e, l := k.open, k.log
	if had, seen := e.files[path]; seen && (had || !content) {
		return nil
	}
	if home := filepath.Dir(string(l.folder)); path == home || strings.HasPrefix(path, home+"/") {
		return fmt.Errorf("%s is where that is kept", home)
	}
	var state file
	var at int64
	p, err := enter(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case content:
		defer p.release()
		state, err = p.read(func(from *os.File, f *file) (err error) {
			at, err = k.keepContent(from, f)
			return err
		})
		if link := l.folder.path(inodePrefix + state.inode); err == nil && state.isRegular() && state.links > 1 && unix.Link(p.path(), link) == nil {
			e.linked[path] = link
		}
	default:
		defer p.release()
		if state, err = p.read(nil); err == nil && state.links == 1 && state.lendsPrivileges() && unix.Access(p.path(), unix.R_OK) == nil {
			// Whoever may write it from now on must not have the undo give those privileges to a program of their own.
			return k.keepFile(path, true)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	e.files[path], e.precious = content, e.precious || state.exists()
	l.add(tagFile, e.number, path, fileKind(content), state.pack(), decimal(at))
	return k.ctx.Err()
}

// keepContent copies a file into the log, and returns where it starts.
func (k *Keeper) keepContent(from *os.File, f *file) (at int64, err error) {
	if from == nil {
		return 0, errors.New("it cannot be read")
	}
	if err := k.log.admit(f.size, k.call.MaxBytes); err != nil {
		return 0, err
	}
	content := io.LimitReader(from, f.size)
	if f.size < largeFile { // the kernel's own files do not know their sizes
		all, err := io.ReadAll(io.LimitReader(from, 2*largeFile))
		if err != nil {
			return 0, err
		}
		content, f.size = bytes.NewReader(all), int64(len(all))
	}
	k.log.add(tagContent, decimal(f.size))
	at = k.log.size
	if f.content, err = copyAndDigest(k.log, content, f.size); err == nil && k.log.size != at+f.size {
		err = errors.New("it shrank while it was read")
	}
	return at, err
}

// Also implements [act.Journal].
func (k *Keeper) Also(path string, content bool) error {
	var s scope
	s.addPath(k.host, path, content)
	if !slices.ContainsFunc(s.paths, func(w watchedPath) bool {
		had, seen := k.open.files[w.path]
		return !seen || w.content && !had
	}) {
		return nil
	}
	return notKept(k.keep(func() error { return s.eachPath(k.keepFile) }))
}

// locate resolves each folder once for an entry. By the time that a file is made in one, the way to it is settled.
func (k *Keeper) locate(path string) string {
	dir, name := filepath.Split(path)
	if k.open.folders[dir] == "" {
		k.open.folders[dir] = locate(k.host, dir+".")
	}
	return filepath.Join(k.open.folders[dir], name)
}

// Making implements [act.Journal]. It does not wait for the disk, since a power cut can cost only a stray file.
func (k *Keeper) Making(path string) error {
	if path = k.locate(path); inspect.Present(k.host, path) {
		return nil // it is another's, and the executor will choose again
	}
	k.open.made = append(k.open.made, path)
	return notKept(k.log.appendOne(tagMaking, k.open.number, path))
}

// Placing implements [act.Journal].
func (k *Keeper) Placing(staged, path string) error {
	state, err := look(k.locate(staged), true)
	if path = k.locate(path); err == nil {
		k.open.placed[path] = state
		err = k.log.appendOne(tagExpected, k.open.number, path, state.substance())
	}
	return notKept(err)
}

// After implements [act.Journal].
func (k *Keeper) After() error {
	e := k.open
	if e == nil {
		return nil
	}
	k.open = nil
	defer e.close()
	var records [][]string
	for _, w := range e.tables {
		now, err := w.read(k.host)
		if err != nil {
			return err
		}
		records = append(records, []string{tagTableAfter, e.number, w.kind, now.pack()})
	}
	for _, path := range e.made {
		if _, err := os.Lstat(path); err == nil {
			e.files[path] = true
		}
	}
	err := e.eachPath(func(path string, content bool) error {
		if _, seen := e.files[path]; !seen && content {
			e.files[path] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(e.files)) {
		state, err := e.left(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		records = append(records, []string{tagFileAfter, e.number, path, fileKind(e.files[path]), state.pack()})
	}
	return k.log.append(func() error {
		for _, record := range records {
			k.log.add(record...)
		}
		k.log.add(tagEnd, e.number)
		return nil
	})
}

// left reads the state that an action has left. A file that it put in place is read again only if it has been touched.
func (e *openEntry) left(path string) (file, error) {
	var st inspect.Inode
	placed, wasPlaced := e.placed[path]
	if !wasPlaced || unix.Lstat(path, &st.Stat_t) != nil || inodeName(&st) != placed.inode || st.Size != placed.size || st.Mtim.Nano() != placed.modified {
		return look(path, e.files[path])
	}
	now, err := look(path, false)
	now.content = placed.content
	return now, err
}
