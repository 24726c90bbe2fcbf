package files

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (c call) copiesOnHost() bool { return c.is("copy") && c.flag("remote_src", false) }

// destination returns the path of the one file that a copy writes.
func (c call) destination() string {
	dest := c.path("dest")
	if target := c.Given.resolve(dest); c.Given[target].Kind == folder || strings.HasSuffix(c.text("dest"), "/") {
		return target + "/" + c.path("src")
	} else if c.flag("follow", false) || c.Given[dest].Kind == hard {
		return target
	}
	return dest
}

// overwritten returns the file from whose mode a copy starts. For a link, that is a new one.
func (c call) overwritten() node {
	if old := c.Given[c.destination()]; old.Kind != link {
		return old
	}
	return node{Kind: file, Mode: 0o644}
}

var copyExcuses = []excuse{
	{
		words: "stage no file on the host, so `src` in their result is the path on the controller",
		mend: func(_ call, theirs, _ *outcome) {
			if theirs.Values["src"] == staged {
				theirs.forget("src")
			}
		},
	},
	{
		words: "`copy` with `remote_src` and no `mode` keeps the mode of a file that it overwrites",
		restate: func(c *call) bool {
			old := c.overwritten()
			applies := c.copiesOnHost() && c.text("mode") == "" && old.Kind == file && c.Given[c.Given.resolve(c.path("src"))].Kind == file
			if applies {
				c.Args["mode"] = fmt.Sprintf("%04o", old.Mode)
			}
			return applies
		},
	},
	{
		words: "A symbolic `mode` starts from that one",
		restate: func(c *call) bool {
			old, src := c.overwritten(), c.Given.resolve(c.path("src"))
			n := c.Given[src]
			applies := c.copiesOnHost() && strings.ContainsAny(c.text("mode"), "+-=") && old.Kind == file && n.Kind == file
			if applies {
				n.Mode = old.Mode
				c.Given[src] = n
			}
			return applies
		},
	},
	{
		words: "`copy` refuses `content`, and `assemble` its fragments, where `dest` is a folder or a link to one",
		mend: func(c call, theirs, ours *outcome) {
			if (c.has("content") || c.is("assemble")) && c.Given[c.Given.resolve(c.path("dest"))].Kind == folder && ours.refused("a dir as dest") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`template` heeds `newline_sequence` in a source without template syntax too",
		restate: func(c *call) bool {
			path := c.Given.resolve(c.path("src"))
			n, end := c.Given[path], strings.ReplaceAll(c.text("newline_sequence"), `\r\n`, "\r\n")
			marks := []string{cmp.Or(c.text("variable_start_string"), "{{"), cmp.Or(c.text("block_start_string"), "{%"), "{#"}
			applies := strings.HasPrefix(end, "\r") && n.Kind == file && !slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(n.Data, mark) })
			if applies {
				n.Data = strings.ReplaceAll(withLF(*c, n.Data), "\n", end)
				c.Given[path] = n
				delete(c.Args, "newline_sequence")
			}
			return applies
		},
	},
	{
		words: "`assemble` reads `ignore_hidden: 'no'` as false, and a number in `delimiter` as text",
		restate: func(c *call) bool {
			before := c.String()
			if _, isText := c.Args["ignore_hidden"].(string); isText {
				c.Args["ignore_hidden"] = c.flag("ignore_hidden", false)
			}
			if c.has("delimiter") {
				c.Args["delimiter"] = c.text("delimiter")
			}
			return c.String() != before
		},
	},
	{
		words: "So does `assemble`, if that has the right content",
		mend: func(c call, theirs, ours *outcome) {
			dest := c.path("dest")
			target := c.Given.resolve(dest)
			if !c.is("assemble") || c.Given[dest].Kind != link || theirs.Verdict == failed || theirs.Changes[dest].Kind == file {
				return
			}
			if n := ours.Changes[target]; len(ours.Changes) == 1 && n.Kind == file && n.Data == c.Given[target].Data {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "A null `encoding` is UTF-8",
		restate: func(c *call) bool {
			v, given := c.Args["encoding"]
			applies := given && v == nil && !c.is("find")
			if applies {
				delete(c.Args, "encoding")
			}
			return applies
		},
	},
	{
		words: "A null `remote_src` is false",
		restate: func(c *call) bool {
			v, given := c.Args["remote_src"]
			if given && v == nil {
				c.Args["remote_src"] = false
			}
			return given && v == nil
		},
	},
	{
		words: "`copy` and `template` make no backup of a link that they replace",
		restate: func(c *call) bool {
			applies := c.is("copy", "template", "assemble") && c.flag("backup", false) && c.Given[c.destination()].Kind == link
			if applies {
				delete(c.Args, "backup")
			}
			return applies
		},
	},
	{
		words: "take a link to a folder for that folder, without `force` too",
		restate: func(c *call) bool {
			dest := c.path("dest")
			applies := c.is("copy", "template") && !c.flag("force", true) && c.Given[dest].Kind == link && c.Given[c.Given.resolve(dest)].Kind == folder
			if applies {
				c.Args["dest"] = at(dest) + "/"
			}
			return applies
		},
	},
	{
		words: "`copy` fails a source that does not match `checksum` even when nothing needs copying",
		mend: func(c call, theirs, ours *outcome) {
			sum := fmt.Sprintf("%x", sha1.Sum([]byte(c.Given[c.Given.resolve(c.path("src"))].Data)))
			written := strings.Contains(theirs.Changes[c.destination()].Notes, "written")
			if c.text("checksum") != "" && c.text("checksum") != sum && !written && ours.refused("does not match the expected checksum") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`copy` with `remote_src` refuses a link to a folder where `dest` is a file",
		mend: func(c call, theirs, ours *outcome) {
			if c.copiesOnHost() && c.copiesTree() && c.Given[c.path("src")].Kind == link && c.Given[c.Given.resolve(c.path("dest"))].Kind == file &&
				ours.refused("is not a folder") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "It never changes its source",
		mend: func(c call, theirs, _ *outcome) {
			if c.copiesOnHost() && c.text("validate") != "" {
				delete(theirs.Changes, c.Given.resolve(c.path("src")))
			}
		},
	},
}

func (c call) copiesTree() bool {
	return c.is("copy") && c.Given[c.Given.resolve(c.path("src"))].Kind == folder
}

// source returns what a copy of a tree has at a path of its destination.
func (c call) source(path string) node {
	_, inside, _ := strings.Cut(path, "/")
	if strings.HasSuffix(c.text("src"), "/") {
		return c.Given["s/"+inside]
	}
	return c.Given[inside]
}

// forTreesOnHost limits a mend to the copies of a tree with remote_src.
func forTreesOnHost(mend func(c call, theirs, ours *outcome)) func(call, *outcome, *outcome) {
	return func(c call, theirs, ours *outcome) {
		if c.copiesOnHost() && c.copiesTree() {
			mend(c, theirs, ours)
		}
	}
}

var treeExcuses = []excuse{
	{
		words: "With `directory_mode`, `mode` goes to no folder",
		restate: func(c *call) bool {
			applies := c.copiesOnHost() && c.copiesTree() && c.has("directory_mode") && c.has("mode") && !c.hasBadAttribute()
			if applies {
				delete(c.Args, "mode")
			}
			return applies
		},
	},
	{
		words: "`copy` with `remote_src` and `local_follow` copies a link to nothing as a link",
		restate: func(c *call) bool {
			applies := c.copiesOnHost() && c.flag("local_follow", false) && c.Given["s/ln"].Kind == link && c.Given[c.Given.resolve("s/ln")].Kind == ""
			if applies {
				c.Args["local_follow"] = false // the tree has no other link
			}
			return applies
		},
	},
	{
		words: "without `force` copies a tree to a `dest/` that is missing",
		restate: func(c *call) bool {
			applies := c.copiesOnHost() && c.copiesTree() && !c.flag("force", true) && strings.HasSuffix(c.text("dest"), "/") && c.Given[c.path("dest")].Kind == ""
			if applies {
				delete(c.Args, "force")
			}
			return applies
		},
	},
	{
		words: "and so is one that holds only links",
		mend: func(c call, theirs, ours *outcome) {
			if c.copiesTree() && strings.Contains(theirs.Failure, "Error while linking: [Errno 2]") && ours.Verdict == changed {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`owner` and `group` go to what is copied, not to all else in `dest`",
		mend: forTreesOnHost(func(c call, theirs, ours *outcome) {
			maps.DeleteFunc(theirs.Changes, func(path string, n node) bool {
				return path != c.path("dest") && c.source(path).Kind == "" && ours.Changes[path].Kind == "" && strings.Contains(n.Notes, "id=")
			})
		}),
	},
	{
		words: "and to a link itself, not to what it leads to",
		mend: func(c call, theirs, ours *outcome) {
			theirs.vary(link, func(path string, n *node) {
				if mine := ours.Changes[path]; c.copiesTree() && mine.Data == n.Data && n.Notes == "" && (c.has("owner") || c.has("group")) {
					n.Notes = mine.Notes
				}
			})
		},
	},
	{
		words: "An empty folder is copied too",
		mend: func(c call, theirs, ours *outcome) {
			src := c.Given.resolve(c.path("src"))
			if !c.copiesTree() || theirs.Verdict != ok || slices.ContainsFunc(c.Given.paths(), func(p string) bool { return strings.HasPrefix(p, src+"/") }) {
				return
			}
			if !slices.ContainsFunc(ours.Changes.paths(), func(p string) bool { return ours.Changes[p].Kind != folder }) {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "The result of a tree with one file describes that file",
		mend: func(c call, theirs, _ *outcome) {
			dest, _ := theirs.Values["dest"].(string)
			kind := c.source(strings.TrimPrefix(dest, at(""))).Kind
			isFolder := theirs.Values["state"] == "directory" || c.Check && kind == folder && theirs.Values["path"] == dest
			if c.copiesTree() && (kind == link || isFolder && !c.copiesOnHost()) {
				clear(theirs.Values)
			}
		},
	},
	{
		words: "Each file that it writes has its source's time",
		mend: forTreesOnHost(func(_ call, theirs, _ *outcome) {
			theirs.vary(file, func(_ string, n *node) { n.Notes = strings.TrimSpace(strings.TrimSuffix(n.Notes, "written")) })
		}),
	},
	{
		words: "`copy` with `remote_src` and no `mode` keeps the mode of a file that it overwrites",
		mend: forTreesOnHost(func(c call, theirs, _ *outcome) {
			theirs.vary(file, func(path string, n *node) {
				if old := c.Given[path]; old.Kind == file && old.Data != n.Data && c.text("mode") != "preserve" {
					if n.Mode = old.Mode; n.Notes != "" { // a new owner or group
						n.Mode &^= 0o4000
					}
				}
			})
		}),
	},
	{
		words: "`mode: preserve` goes to each file of a tree",
		mend: forTreesOnHost(func(c call, theirs, ours *outcome) {
			allow(theirs, ours, func(path string, n node) bool {
				return c.text("mode") == "preserve" && n.Kind == file && n.Mode == c.source(path).Mode && n.Data == c.source(path).Data
			})
		}),
	},
	{
		words: "`directory_mode` goes to each new folder, and never to one that exists",
		mend: func(c call, theirs, ours *outcome) {
			wanted := map[string]uint32{"0700": 0o700, "488": 0o750, "g+w": 0o775}[c.text("directory_mode")]
			theirs.vary(folder, func(path string, n *node) {
				if old := c.Given[path]; wanted != 0 && old.Kind == folder && n.Mode == wanted {
					n.Mode = old.Mode
				} else if wanted != 0 && old.Kind == "" && ours.Changes[path].Mode&0o777 == wanted {
					n.Mode = ours.Changes[path].Mode
					theirs.forget("mode")
				}
			})
			maps.DeleteFunc(theirs.Changes, func(path string, n node) bool { return n.Kind == folder && n == c.Given[path] })
		},
	},
	{
		words: "`copy` with `remote_src` also brings a tree's links into a folder that exists",
		mend: forTreesOnHost(func(c call, theirs, ours *outcome) {
			allow(theirs, ours, func(path string, n node) bool { return n.Kind == link && n.Data == c.source(path).Data })
		}),
	},
}
