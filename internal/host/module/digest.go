package module

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
)

// digest identifies an action by all that a reader of the plan has agreed to: the task's arguments, the changes, what
// is done and what that replaces. It leaves out what differs from run to run, such as times and temporary names.
func (t *Task) digest(action act.Action, changes []string) string {
	mac := hmac.New(sha256.New, t.plan.Key)
	changes = slices.DeleteFunc(slices.Clone(changes), func(c string) bool { return strings.Contains(c, "time ") && isTimes(action) })
	if t.plan.args == nil {
		sum := sha256.Sum256([]byte(value.Repr(t.call.Args)))
		t.plan.args = sum[:]
	}
	fmt.Fprintf(mac, "%s %x %q\n", t.call.Module, t.plan.args, changes)
	t.describe(mac, action)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func isTimes(action act.Action) bool {
	_, ok := action.(act.SetTimes)
	return ok
}

// maxHashed is the size up to which content without a checksum is read for a digest. Anything larger counts by its size.
const maxHashed = 1 << 20

func (t *Task) describe(w io.Writer, action act.Action) {
	say := func(words ...any) { fmt.Fprintf(w, "%T %q\n", action, fmt.Sprintln(words...)) }
	switch a := action.(type) {
	case act.Steps:
		for _, step := range a {
			t.describe(w, step)
		}
	case act.Try:
		t.describe(w, a.Do)
	case act.WriteFile:
		if a.Content.SHA1 == "" && a.Content.Size > 0 && a.Content.Size <= maxHashed {
			a.Content.SHA1, _ = a.Content.Digest(sha1.New()) // writing reports what cannot be read
		}
		say(a.Path, a.Content.Size, a.Content.SHA1, t.replaced(a.Found))
	case act.Remove:
		say(a.Path, t.replaced(a.Found))
		t.describeTree(w, a.Path, a.Inode)
	case act.Link:
		say(a.Path, a.Target, a.Hard, t.replaced(a.Found))
	case act.SetAttributes:
		say(a.Path)
	case act.SetTimes:
		say(a.Path)
	case act.MakeFolder:
		say(a.Path)
	case act.Touch:
		say(a.Path)
	case act.Rename:
		say(a.From, a.To)
	case act.Unpack:
		for _, m := range a.Members {
			found := act.Found{Path: a.Root + "/" + m.Name}
			if m.Stale {
				found.Inode, _ = t.Host.Lstat(found.Path)
			}
			say(found.Path, m.Stale, m.Target, t.replaced(found))
		}
	case act.Program:
		c := a.Program().Cmd
		if table, ok := a.(act.Crontab); ok {
			say(table.Before)
		}
		say(slices.DeleteFunc(slices.Clone(c.Argv), func(word string) bool { return t.scratch != "" && strings.Contains(word, t.scratch) }), c.Stdin.SHA1)
	default:
		say()
	}
}

// replaced describes what would be lost.
func (t *Task) replaced(f act.Found) string {
	if !f.Inode.IsRegular() {
		return f.Inode.State()
	}
	sum, err := inspect.Checksum(t.Host, f.Path, sha1.New())
	if err != nil {
		return "unreadable"
	}
	return sum
}

// describeTree lists what is in a folder that is to be removed, so that nothing goes which has come or changed since the plan.
func (t *Task) describeTree(w io.Writer, dir string, inode *inspect.Inode) {
	if !inode.IsDir() {
		return
	}
	for _, name := range inspect.Names(t.Host, dir) {
		inner, _ := t.Host.Lstat(dir + "/" + name)
		fmt.Fprintf(w, "%q %s\n", dir+"/"+name, t.replaced(act.Found{Path: dir + "/" + name, Inode: inner}))
		t.describeTree(w, dir+"/"+name, inner)
	}
}
