package files

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var timeNotes = regexp.MustCompile(` ?([am]time=\S+|written)`)

var fileExcuses = []excuse{
	{
		words: "`find` with `exact_mode: false` takes `mode` as the least set of permissions, not as any one of them",
		mend: func(c call, theirs, _ *outcome) {
			if !c.is("find") || c.flag("exact_mode", true) || !c.has("mode") {
				return
			}
			least := map[string]uint64{"0644": 0o644, "644": 0o644, "420": 0o644, "u=rw,go=r": 0o644, "u=rw": 0o600, "0111": 0o111}[c.text("mode")]
			for name, v := range maps.Clone(theirs.Values) {
				found, isMode := strings.CutSuffix(name, ".mode")
				if perm, _ := strconv.ParseUint(fmt.Sprint(v), 8, 32); !isMode || perm&least == least {
					continue
				}
				maps.DeleteFunc(theirs.Values, func(name string, _ any) bool { return name[:max(0, strings.LastIndexByte(name, '.'))] == found })
				for _, count := range []string{"files.length", "matched"} {
					theirs.Values[count] = theirs.Values[count].(float64) - 1
				}
			}
		},
	},
	{
		words: "`state: hard` replaces a symbolic link to `src` too",
		mend: func(c call, theirs, ours *outcome) {
			name, src := c.path("path"), c.path("src")
			if c.text("state") == "hard" && c.Given[name].Kind == link && c.Given.resolve(name) == src && ours.Changes[src] == (node{Kind: hard, Data: name}) {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "With `follow` it always links the file that a link at `src` leads to",
		restate: func(c *call) bool {
			src := c.path("src")
			applies := c.text("state") == "hard" && c.flag("follow", true) && c.Given[src].Kind == link
			if applies {
				c.Args["src"] = at(c.Given.resolve(src))
			}
			return applies
		},
		mend: func(c call, theirs, ours *outcome) {
			theirs.forget("src")
			ours.forget("src")
			if c.Given[c.Given.resolve(c.path("path"))].Kind == folder && ours.Verdict == changed { // the new name is that of src
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`state: directory` fails on a file that is written with a final slash",
		mend: func(c call, theirs, ours *outcome) {
			if c.text("state") == "directory" && strings.HasSuffix(c.text("path"), "/") && theirs.Verdict == ok && ours.refused("File exists") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "It makes no folder behind a link to nothing",
		mend: func(c call, theirs, ours *outcome) {
			if dest := c.path("dest"); c.is("fetch") && c.Given[dest].Kind == link && c.Given[c.Given.resolve(dest)].Kind == "" && ours.refused("file exists") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`fetch` replaces a file atomically, so other hard links to it keep the old content",
		mend: func(c call, theirs, ours *outcome) {
			allow(theirs, ours, func(name string, n node) bool {
				return c.is("fetch") && c.Given[name].Kind == hard && n == c.Given[c.Given.resolve(name)]
			})
		},
	},
	{
		words: "The new file has no setuid bit",
		mend: func(c call, theirs, _ *outcome) {
			theirs.vary(file, func(path string, n *node) {
				if c.is("fetch") && n.Data != c.Given[path].Data {
					n.Mode &^= 0o4000
				}
			})
		},
	},
	{
		words: "`find` stops at `limit` where it has several `paths` too",
		restate: func(c *call) bool {
			paths, _ := c.Args["paths"].([]any)
			applies := c.is("find") && c.has("limit") && len(paths) > 1
			if applies {
				c.Args["paths"] = paths[:1]
			}
			return applies
		},
		mend: func(_ call, theirs, _ *outcome) {
			if theirs.Values["msg"] != "Limit of matches reached" {
				theirs.Verdict = "short of the limit" // so the other paths do count
			}
		},
	},
	{
		words: "`find` skips a file that `contains` cannot decode, with a warning, and goes on",
		restate: func(c *call) bool {
			n := c.Given["f/lines"]
			applies := c.is("find") && c.has("contains") && inUTF8(*c, n.Data) != n.Data
			if applies {
				c.Given["f/lines"] = node{Kind: link, Data: "nowhere"} // it is examined, and never matches
			}
			return applies
		},
		mend: func(_ call, theirs, _ *outcome) { theirs.forget("msg") },
	},
	{
		words: "`file` gives its attributes to a hard link that replaces a symbolic one",
		restate: func(c *call) bool {
			applies := c.text("state") == "hard" && c.Given[c.path("path")].Kind == link && c.flag("follow", true)
			if applies {
				c.Args["follow"] = false
			}
			return applies
		},
	},
	{
		words: "Without `follow` it gives its times to a link itself",
		mend: func(c call, theirs, ours *outcome) {
			if !c.is("file") || c.flag("follow", true) {
				return
			}
			after := maps.Clone(c.Given)
			maps.Copy(after, ours.Changes)
			for name, n := range after {
				for _, o := range []*outcome{theirs, ours} {
					for _, end := range []string{name, after.resolve(name)} {
						if at, found := o.Changes[end]; found && n.Kind == link {
							at.Notes = strings.TrimSpace(timeNotes.ReplaceAllString(at.Notes, ""))
							if o.Changes[end] = at; at == c.Given[end] {
								delete(o.Changes, end)
							}
						}
					}
				}
			}
		},
	},
	{
		words: "Ansible fails to set times where it makes several folders at once, or meets a link to nothing",
		mend: func(c call, theirs, ours *outcome) {
			name := c.path("path")
			dangling := c.Given[name].Kind == link && c.Given[c.Given.resolve(name)].Kind == ""
			onlyLink := dangling && !c.flag("follow", true) && !slices.ContainsFunc(ours.Changes.paths(), func(p string) bool { return p != name || ours.Changes[p].Kind != link })
			if c.is("file") && (c.text("state") != "touch" || onlyLink) && ours.Verdict != failed && strings.Contains(theirs.Failure, "modification or access time: [Errno 2]") {
				accept(theirs, ours)
			}
		},
	},
}

func (c call) unpacksTar() bool {
	return c.is("unarchive") && !strings.HasSuffix(c.text("src"), ".zip")
}

var archiveExcuses = []excuse{
	{
		words: "`unarchive` has a check mode for tar too",
		mend: func(c call, theirs, ours *outcome) {
			if c.unpacksTar() && c.Check && theirs.Verdict == skipped && len(ours.Changes) == 0 {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "It reads an archive itself, compares content",
		mend: func(c call, theirs, ours *outcome) {
			if c.is("unarchive") && theirs.Verdict == changed && len(theirs.Changes) == 0 && !c.Check && ours.Verdict == ok {
				theirs.Verdict = ok
			}
		},
	},
	{
		words: "It brings a link that is all that is missing",
		mend: func(c call, theirs, ours *outcome) {
			kinds := map[string]bool{}
			for _, n := range ours.Changes {
				kinds[n.Kind] = true
			}
			if delete(kinds, folder); c.unpacksTar() && theirs.Verdict == ok && maps.Equal(kinds, map[string]bool{link: true}) {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "An `include` that matches nothing fails before anything is unpacked",
		mend: func(c call, theirs, ours *outcome) {
			if c.has("include") && theirs.Verdict == failed && ours.refused("Not found in archive") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`include` takes globs in a tar",
		restate: func(c *call) bool {
			names := slices.DeleteFunc(c.Members.paths(), func(name string) bool { return path.Ext(name) != ".txt" })
			applies := c.unpacksTar() && c.text("include") == "[*.txt]" && len(names) > 0
			if applies {
				c.Args["include"] = names
			}
			return applies
		},
	},
	{
		words: "`owner`, `group` and `mode` work with `-j`",
		mend: func(c call, theirs, ours *outcome) {
			if c.text("extra_opts") != "[-j]" || !strings.Contains(theirs.Failure, "exploded file") {
				return
			}
			// Ansible looks for each member under its whole name, and so changes what was there before.
			maps.DeleteFunc(theirs.Changes, func(name string, _ node) bool { return strings.HasPrefix(name, "f/top") })
			if maps.EqualFunc(theirs.Changes, ours.Changes, func(a, b node) bool { return a.Kind == b.Kind && a.Data == b.Data }) {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "A folder from a tar inherits no setgid bit",
		mend: func(c call, theirs, ours *outcome) {
			theirs.vary(folder, func(path string, n *node) {
				if c.unpacksTar() && c.Given[path].Kind == "" && n.Mode == ours.Changes[path].Mode|0o2000 {
					n.Mode = ours.Changes[path].Mode
				}
			})
		},
	},
	{
		words: "`keep_newer` leaves each folder that exists as it is",
		mend: func(c call, theirs, ours *outcome) {
			for path, n := range c.Given {
				if c.unpacksTar() && c.flag("keep_newer", false) && n.Kind == folder && theirs.Changes[path].Notes != ours.Changes[path].Notes {
					borrow(theirs, ours, path)
				}
			}
		},
	},
}
