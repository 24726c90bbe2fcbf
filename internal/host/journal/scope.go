package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// A scope is all that some actions may change, and what else an undo must know of them.
type scope struct {
	paths  []watchedPath
	tables []watchedTable
	notes  []note
	// opaque says that a program runs of which little is known, and namesOwn that the executor will name a new file.
	opaque, namesOwn bool
}

type watchedPath struct {
	path          string
	content, tree bool
}

// A note is a step that has no state: something that cannot be taken back, or is to be done again.
type note struct{ kind, name, how string }

func (s *scope) isEmpty() bool { return len(s.paths)+len(s.tables)+len(s.notes) == 0 && !s.namesOwn }

func (s *scope) add(k *Keeper, action act.Action) error {
	host := k.host
	switch a := action.(type) {
	case nil:
	case act.WriteFile:
		s.addPath(host, a.Path, true)
	case act.Restore:
		s.addPath(host, inspect.RealPath(host, a.Path), true)
	case act.Remove:
		s.paths = append(s.paths, watchedPath{locate(host, a.Path), true, a.Tree})
	case act.Rename:
		s.addScope(host, &act.Scope{Trees: []string{a.From, a.To}})
	case act.SetAttributes:
		s.addPath(host, a.Path, false)
	case act.SetTimes:
		s.addPath(host, a.Path, false)
	case act.MakeFolder:
		s.addMissing(host, a.Path+"/")
	case act.Touch:
		s.addPath(host, a.Path, true)
	case act.MakeTemp:
		s.namesOwn = true
	case act.Link:
		s.addPath(host, a.Path, true)
	case act.Unpack:
		s.namesOwn = true
		for _, m := range a.Members {
			if inside, err := act.Inside(host, a.Root, m.Name, m.Type.IsDir()); err == nil { // or else it is refused
				s.addPath(host, filepath.Join(a.Root, inside), m.Stale)
			}
		}
	case act.Program:
		s.addScope(host, a.Program().Scope)
		return s.addProgram(k, a)
	default:
		s.lose(k, "it ran a program")
	}
	return nil
}

func (s *scope) addProgram(k *Keeper, program act.Program) error {
	run := program.Program()
	switch a := program.(type) {
	case act.Account:
		s.tables = append(s.tables, watchedTable{kind: kindUser}, watchedTable{kind: kindGroup})
		return nil
	case act.Packages:
		return s.addPackages(k, a)
	case act.Unit:
		return s.addUnit(k, a)
	case act.Mount:
		s.tables = append(s.tables, watchedTable{kind: kindMount, how: inspect.RealPath(k.host, a.Point)})
		return nil
	case act.Sysctl:
		s.addSysctl(k.host, a)
		return nil
	case act.Switch:
		return s.addSwitch(k.host, a)
	case act.Crontab:
		return s.addCrontab(k.host, a)
	}
	switch understood := s.addFirewall(k.host, run.Cmd); {
	case understood || run.Scope != nil:
	case !run.AsWritten:
		s.lose(k, "it ran "+filepath.Base(run.Argv[0]))
	case k.call.Handler:
		how, err := packCommand(k.host, run.Cmd)
		s.notes, s.opaque = append(s.notes, note{kindHandler, "", how}), true
		return err
	default:
		s.lose(k, "it ran a command")
	}
	return nil
}

// lose notes something that cannot be taken back.
func (s *scope) lose(k *Keeper, why string) {
	if s.opaque = true; !k.call.ReadsOnly {
		s.notes = append(s.notes, note{kindLost, why, ""})
	}
}

func (s *scope) addScope(host inspect.Reader, declared *act.Scope) {
	if declared == nil {
		return
	}
	for _, path := range declared.Paths {
		s.addPath(host, path, true)
	}
	for _, path := range declared.Trees {
		s.addMissing(host, path)
		s.paths = append(s.paths, watchedPath{locate(host, path), true, true})
	}
	for i, path := range slices.Concat(declared.Attributes, declared.AttributeTrees) {
		s.paths = append(s.paths, watchedPath{inspect.RealPath(host, path), false, i >= len(declared.Attributes)})
	}
}

// addPath adds a path and, with its content, the folders that may be made for it.
func (s *scope) addPath(host inspect.Reader, path string, content bool) {
	if content {
		s.addMissing(host, path)
	}
	s.paths = append(s.paths, watchedPath{path: locate(host, path), content: content})
}

// addMissing adds the folders on the way to a path that are not there.
func (s *scope) addMissing(host inspect.Reader, path string) {
	for {
		dir, _ := filepath.Split(path)
		if path = strings.TrimRight(dir, "/"); path == "" || inspect.Present(host, path) {
			return
		}
		s.paths = append(s.paths, watchedPath{path: locate(host, path), content: true})
	}
}

// eachPath visits the paths, and all that is in the trees now.
func (s *scope) eachPath(visit func(path string, content bool) error) error {
	for _, w := range s.paths {
		if err := w.walk(visit); err != nil {
			return err
		}
	}
	return nil
}

func (w watchedPath) walk(visit func(string, bool) error) error {
	if err := visit(w.path, w.content); err != nil || !w.tree {
		return err
	}
	if info, err := os.Lstat(w.path); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // there is nothing in it
	}
	entries, err := os.ReadDir(w.path)
	for _, entry := range entries {
		if err == nil {
			err = watchedPath{filepath.Join(w.path, entry.Name()), w.content, entry.IsDir()}.walk(visit)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// packCommand writes a command down with all that its task gave it.
func packCommand(host inspect.Reader, c process.Cmd) (_ string, err error) {
	var input string
	if c.Stdin.Open != nil {
		input, err = c.Stdin.Text()
	}
	dir := host.Env().Abs(c.Dir)
	if dir == "" && c.AsWritten {
		dir = inspect.WorkDir(host)
	}
	return pack(pack(c.Argv...), pack(slices.Concat(host.Env().Vars, c.Env)...), dir, c.Umask, flag(c.AsWritten), input), err
}

func unpackCommand(text string) process.Cmd {
	f := unpack(text)
	c := process.Cmd{Argv: unpack(f.at(0)), Env: unpack(f.at(1)), Dir: f.at(2), Umask: f.at(3), AsWritten: f.at(4) != ""}
	if f.at(5) != "" {
		return c.WithStdin(f.at(5))
	}
	return c
}

// query runs a command that was written down. Its own PATH counts in the search for it.
func query(host *inspect.Local, c process.Cmd) (process.Output, error) {
	if len(c.Argv) == 0 {
		return process.Output{}, errors.New("the journal names no command")
	}
	return host.With(c.Env).Query(c)
}

// do runs a command that must succeed, and returns what it printed.
func do(host *inspect.Local, c process.Cmd) (string, error) { return process.Succeeded(query(host, c)) }
