package connection

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Between two of Ansible's tasks, nothing of it is left on a host but an sshd, and that for a minute. An idle helper is
// a process of its user, in a folder, run from a file: userdel, usermod and umount all refuse on its account. So it
// makes way for a task that could mind.

// controlPersist is how long Ansible's ssh stays logged in, by its ControlPersist.
const controlPersist = time.Minute

// A machine is what the logins to one host have in common.
type machine struct {
	connection, host string
	port             int
}

func (e Endpoint) machine() machine { return machine{e.Connection, e.Host, e.Port} }

// conflictFree are common modules that no other process can get in the way of.
var conflictFree = []string{
	"async_status", "blockinfile", "copy", "fetch", "file", "find", "get_url", "getent", "ini_file", "lineinfile", "ping",
	"replace", "setup", "slurp", "stat", "unarchive", "uri", "wait_for",
}

// conflicts are what some calls show that they need out of the way.
type conflicts struct {
	accounts []string // words, of which some may be users to be removed or changed
	mounts   []string // likewise, of mount points
}

func conflictsOf(calls []*wire.Call) (d conflicts, concerned bool) {
	for _, call := range calls {
		if slices.Contains(conflictFree, call.Module) {
			continue
		}
		concerned = true
		words := argumentWords(call.Args)
		runs := func(programs ...string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(programs, word[strings.LastIndexByte(word, '/')+1:]) })
		}
		state := value.Str(call.Args.At("state"))
		if call.Module == "user" && (state == "absent" || call.Args.Has("uid") || call.Args.Has("home")) {
			d.accounts = append(d.accounts, value.Str(call.Args.At("name")), value.Str(call.Args.At("user")))
		} else if runs("userdel", "usermod", "deluser") {
			d.accounts = append(d.accounts, words...)
		}
		if call.Module == "mount" && (state == "absent" || state == "unmounted") || runs("umount") {
			d.mounts = append(d.mounts, words...)
		}
	}
	return d, concerned
}

// argumentWords splits the arguments that are text as a shell roughly would.
func argumentWords(args *value.Dict) (words []string) {
	for _, v := range args.All() {
		for _, item := range value.Items(v) {
			text, _ := item.(string)
			words = append(words, strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"`", r) })...)
		}
	}
	return words
}

// unmounts reports whether a folder is at or under one of the mount points.
func (d conflicts) unmounts(dir string) bool {
	return slices.ContainsFunc(d.mounts, func(point string) bool {
		point = strings.TrimRight(point, "/")
		return point != "" && strings.HasPrefix(dir+"/", point+"/")
	})
}

// makeWay ends the idle helpers that could be in the way of some calls, and waits until they have gone. One under
// become is cheap to start again. A login may not be, if the play has since shut its door, so that takes a reason.
func (c *Conn) makeWay(ctx context.Context, calls []*wire.Call) {
	d, concerned := conflictsOf(calls)
	if !concerned {
		return
	}
	own, p := c.endpoint(), c.pool
	var leaving []*link
	dismiss := func(l *link) {
		p.retire(l)
		leaving = append(leaving, l)
	}
	p.mu.Lock()
	state := p.stateOf(own.machine())
	moving := state.avoid(own, d)
	for l := range state.logins {
		e := l.key.(Endpoint)
		inTheWay := e.User != own.User && (time.Since(l.used) > controlPersist || slices.Contains(d.accounts, e.User) || e.User != "root" && d.unmounts("/home/"+e.User))
		if l.users == 0 && (moving || inTheWay) {
			dismiss(l)
			continue
		}
		for _, child := range l.escalations() {
			b := child.key.(Become)
			if child.users == 0 && (e != own || b != c.settings.Become) && (e.User != own.User || b.User != "root" || b.Dir != "") {
				dismiss(child)
			}
		}
	}
	p.mu.Unlock()
	for _, l := range leaving {
		select {
		case <-l.gone:
		case <-ctx.Done():
		}
	}
}

// escalations returns the helpers that a login has started under become.
func (l *link) escalations() (found []*link) {
	for key, child := range l.children {
		if _, ok := key.(Become); ok {
			found = append(found, child)
		} else if key == newShell {
			found = append(found, child.escalations()...)
		}
	}
	return found
}

// A machineState is what a pool knows of one machine. It is guarded by the pool's lock.
type machineState struct {
	logins  map[*link]struct{} // those that have not been retired
	avoided []string           // folders from which no helper is to run, as words of shell
}

func (p *Pool) stateOf(m machine) *machineState {
	if p.machines[m] == nil {
		p.machines[m] = &machineState{logins: map[*link]struct{}{}}
	}
	return p.machines[m]
}

// avoid keeps later helpers out of the folders that are to be unmounted, and reports whether it has found a new one.
func (s *machineState) avoid(e Endpoint, d conflicts) (found bool) {
	for _, word := range e.folders() {
		if d.unmounts(strings.Trim(word, "'")) && !slices.Contains(s.avoided, word) {
			s.avoided, found = append(s.avoided, word), true
		}
	}
	return found
}

// folders lists where a new helper may be put.
func (c *Conn) folders() []string {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	state := c.pool.stateOf(c.endpoint().machine())
	return slices.DeleteFunc(c.settings.folders(), func(word string) bool { return slices.Contains(state.avoided, word) })
}
