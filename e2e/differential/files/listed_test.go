package files

import (
	"maps"
	"slices"
	"strings"
)

var excuses = slices.Concat(editExcuses, failureExcuses, copyExcuses, treeExcuses, fileExcuses, archiveExcuses)

// accept takes muster's outcome for the right one. An excuse that does so has checked that outcome itself.
func accept(theirs, ours *outcome) { *theirs = *ours.clone() }

// forget leaves out some return values.
func (o *outcome) forget(names ...string) {
	for _, name := range names {
		delete(o.Values, name)
	}
}

// vary changes each node of a kind among the changes.
func (o *outcome) vary(kind string, change func(path string, n *node)) {
	for path, n := range o.Changes {
		if n.Kind == kind {
			change(path, &n)
			o.Changes[path] = n
		}
	}
}

// borrow gives Ansible's outcome what muster's has at some paths.
func borrow(theirs, ours *outcome, paths ...string) {
	for _, path := range paths {
		if n, found := ours.Changes[path]; found {
			theirs.Changes[path] = n
		} else {
			delete(theirs.Changes, path)
		}
	}
}

// allow gives Ansible's outcome each of muster's changes that a rule allows, and the verdict that follows from them.
func allow(theirs, ours *outcome, rule func(path string, n node) bool) {
	for path, n := range ours.Changes {
		if theirs.Verdict != failed && n != theirs.Changes[path] && rule(path, n) {
			theirs.Verdict, theirs.Changes[path] = changed, n
		}
	}
}

func (o *outcome) refused(phrases ...string) bool {
	return o.Verdict == failed && len(o.Changes) == 0 && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(o.Failure, p) })
}

func (c call) hasBadAttribute() bool {
	return slices.Contains(badModes, c.Args["mode"]) || c.text("mode") == "65536" || strings.HasPrefix(c.text("owner"), "no-such") || strings.HasPrefix(c.text("group"), "no-such")
}

var failureExcuses = []excuse{
	{
		words: "A bad `mode` (`true` is one, and so is a number that is too large), or an unknown owner or group, fails before anything is written",
		mend: func(c call, theirs, ours *outcome) {
			if c.hasBadAttribute() && ours.refused("mode must be", "Invalid mode", "failed to look up") &&
				(theirs.Verdict == failed || c.is("file") && len(theirs.Changes) == 0 && strings.HasSuffix(c.text("path"), "/") || c.Args["mode"] == true || c.text("mode") == "65536") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "A task that fails removes the folders that it made and left empty, and one that writes nothing makes none",
		mend: func(c call, theirs, ours *outcome) {
			if ours.Verdict != changed && theirs.Verdict == ours.Verdict {
				maps.DeleteFunc(theirs.Changes, func(path string, n node) bool { return n.Kind == folder && c.Given[path].Kind == "" })
			}
		},
	},
	{
		words:       "Where Ansible's check mode overlooks a mode or a mistake, muster's may give the verdict of the real run",
		verdictOnly: true,
		restate: func(c *call) bool {
			was := c.Check
			c.Check = false
			return was
		},
		mend: func(_ call, theirs, _ *outcome) {
			clear(theirs.Changes)
			clear(theirs.Values)
		},
	},
	{
		words: "A task that fails leaves a link at `dest` as it was",
		mend: func(c call, theirs, ours *outcome) {
			if dest := c.path("dest"); ours.refused("") && theirs.Verdict == failed && c.Given[dest].Kind == link {
				borrow(theirs, ours, dest)
			}
		},
	},
	{
		words: "and leaves no backup",
		mend: func(_ call, theirs, ours *outcome) {
			if ours.Verdict == failed && theirs.Verdict == failed {
				maps.DeleteFunc(theirs.Changes, func(path string, _ node) bool { return strings.HasSuffix(path, ".BACKUP") })
			}
		},
	},
	{
		words: "In check mode an unknown owner or group is only a warning",
		mend: func(c call, theirs, ours *outcome) {
			if c.Check && theirs.refused("failed to look up") && ours.Verdict != failed && len(ours.Changes) == 0 {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "An argument of the wrong type fails a task that has nothing to do, too",
		mend: func(_ call, theirs, ours *outcome) {
			if (theirs.Verdict == ok || theirs.Verdict == skipped) && ours.refused("is of type NoneType") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`assemble` in check mode names no backup, and does not need the folder of `dest`",
		mend: func(c call, theirs, ours *outcome) {
			if !c.Check || !c.is("assemble") {
				return
			}
			if theirs.forget("backup_file"); theirs.refused("Destination directory") && ours.Verdict == changed {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "Check mode never runs `validate`",
		restate: func(c *call) bool {
			applies := c.Check && c.is("assemble") && c.text("validate") != ""
			if applies {
				delete(c.Args, "validate")
			}
			return applies
		},
	},
}
