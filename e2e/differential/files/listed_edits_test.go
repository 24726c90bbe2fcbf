package files

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// edited returns the path of the file that an editor's call changes, and the content that it has.
func (c call) edited() (path, content string) {
	path = c.Given.resolve(c.path("path"))
	if !c.is("lineinfile", "blockinfile", "replace", "ini_file", "known_hosts", "authorized_key") || c.Given[path].Kind != file {
		return "", ""
	}
	return path, c.Given[path].Data
}

// restateContent is for an excuse under which muster does to a file what Ansible does to a plainer one.
func restateContent(plain func(c call, content string) string) func(*call) bool {
	return func(c *call) bool {
		path, content := c.edited()
		if content == "" {
			return false
		}
		n := c.Given[path]
		n.Data = plain(*c, content)
		c.Given[path] = n
		return n.Data != content
	}
}

// mendContent makes the files that muster wrote plain, provided that they have kept what the given one had.
func mendContent(plain func(c call, content string) string, kept func(c call, before, after string) bool) func(call, *outcome, *outcome) {
	return func(c call, theirs, ours *outcome) {
		_, before := c.edited()
		theirs.forget("size")
		ours.vary(file, func(_ string, n *node) {
			if !kept(c, before, n.Data) {
				n.Notes += " and has lost what it should keep"
			}
			n.Data = plain(c, n.Data)
		})
	}
}

func withLF(_ call, content string) string { return strings.ReplaceAll(content, "\r\n", "\n") }

func withoutMark(_ call, content string) string {
	return strings.Replace(content, byteOrderMark, "", 1)
}

func inUTF8(c call, content string) string {
	if c.text("encoding") == "latin-1" {
		return content
	}
	return strings.ReplaceAll(content, notUTF8, "~")
}

func withFinalNewline(c call, content string) string {
	if c.is("replace") || strings.HasSuffix(content, "\n") || withoutMark(c, content) == "" {
		return content
	}
	return content + "\n"
}

func plainest(c call, content string) string {
	return withFinalNewline(c, inUTF8(c, withLF(c, withoutMark(c, content))))
}

func lastLine(content string) string { return content[strings.LastIndexByte(content, '\n')+1:] }

// asAnsibleWrites returns lines of keys without repeats, and with a space where the comment would be.
func asAnsibleWrites(content string) string {
	var lines []string
	identity := func(line string) string {
		if _, key, found := strings.Cut(line, " AAAA"); found {
			return strings.Fields(key)[0]
		}
		return line
	}
	for line := range strings.Lines(content) {
		if strings.HasSuffix(line, identity(line)+"\n") && line != identity(line) {
			line = strings.TrimSuffix(line, "\n") + " \n"
		}
		lines = append(slices.DeleteFunc(lines, func(l string) bool { return identity(l) == identity(line) }), line)
	}
	return strings.Join(lines, "")
}

func isKey(word string) bool { return strings.HasPrefix(word, "AAAA") }

func repeats(content string) bool {
	content = withFinalNewline(call{}, withLF(call{}, content))
	return strings.Count(asAnsibleWrites(content), "\n") < strings.Count(content, "\n")
}

var editExcuses = []excuse{
	{
		words:   "Every editor keeps each other line's end (LF or CRLF)",
		restate: restateContent(withLF),
		mend: mendContent(withLF, func(_ call, before, after string) bool {
			mixed := func(text string) bool { return strings.Count(text, "\n") != strings.Count(text, "\r\n") }
			return mixed(before) || !mixed(after)
		}),
	},
	{
		words:   "Every editor but `ini_file` keeps a byte order mark",
		restate: restateContent(withoutMark),
		mend: mendContent(withoutMark, func(c call, _, after string) bool {
			return c.is("ini_file") || strings.HasPrefix(after, byteOrderMark) || c.flag("exclusive", false)
		}),
	},
	{
		words:   "and bytes that are not UTF-8",
		restate: restateContent(inUTF8),
		mend:    mendContent(inUTF8, func(call, string, string) bool { return true }),
	},
	{
		words:   "A missing final newline is added where the task writes that line or one after it",
		restate: restateContent(withFinalNewline),
		mend: mendContent(withFinalNewline, func(c call, before, after string) bool {
			return lastLine(withoutMark(c, after)) == "" || lastLine(withoutMark(c, after)) == lastLine(withoutMark(c, before))
		}),
	},
	{
		words: "`lineinfile` with `backrefs` and `create` makes no file, whatever attributes it is given",
		restate: func(c *call) bool {
			path, _ := c.edited()
			applies := c.flag("backrefs", false) && c.flag("create", false) && path == "" && (c.has("mode") || c.has("owner") || c.has("group"))
			if applies {
				maps.DeleteFunc(c.Args, func(name string, _ any) bool { return name == "mode" || name == "owner" || name == "group" })
			}
			return applies
		},
	},
	{
		words: "`blockinfile` makes a file where `insertafter` or `insertbefore` starts with `(?m)`",
		restate: func(c *call) bool {
			path, _ := c.edited()
			for _, name := range []string{"insertafter", "insertbefore"} {
				if c.is("blockinfile") && path == "" && strings.HasPrefix(c.text(name), "(?m") {
					c.Args[name] = "nothing"
					return true
				}
			}
			return false
		},
	},
	{
		words: "`blockinfile` adds no blank line for an empty block",
		restate: func(c *call) bool {
			applies := c.is("blockinfile") && c.text("block") == "" && (c.flag("prepend_newline", false) || c.flag("append_newline", false))
			if applies {
				delete(c.Args, "prepend_newline")
				delete(c.Args, "append_newline")
			}
			return applies
		},
	},
	{
		words: "or for a `marker` that was given with a final newline",
		restate: func(c *call) bool {
			marker, applies := strings.CutSuffix(c.text("marker"), "\n")
			if applies {
				c.Args["marker"] = marker
			}
			return applies
		},
	},
	{
		words: "`lineinfile` finds a `line` that was given with a final newline",
		restate: func(c *call) bool {
			line, applies := strings.CutSuffix(c.text("line"), "\n")
			_, content := c.edited()
			if applies = applies && slices.Contains(strings.Split(withLF(*c, withoutMark(*c, content)), "\n"), line); applies {
				c.Args["line"] = line
			}
			return applies
		},
	},
	{
		words: "`lineinfile`, `blockinfile` and `replace` give their attributes to the file that a link leads to",
		restate: func(c *call) bool {
			path := c.path("path")
			applies := c.is("lineinfile", "blockinfile", "replace") && c.Given[path].Kind == link && (c.has("mode") || c.has("owner") || c.has("group"))
			if applies {
				c.Args["path"] = at(c.Given.resolve(path))
			}
			return applies
		},
		mend: func(c call, theirs, _ *outcome) {
			if backup := c.Given.resolve(c.path("path")) + ".BACKUP"; theirs.Changes[backup].Kind != "" {
				theirs.Changes[c.path("path")+".BACKUP"] = theirs.Changes[backup]
				delete(theirs.Changes, backup)
			}
			for name, v := range theirs.Values {
				if text, isText := v.(string); isText {
					theirs.Values[name] = strings.ReplaceAll(text, at(c.Given.resolve(c.path("path"))), c.text("path"))
				}
			}
		},
	},
	{
		words: "`sysctl`, `known_hosts` and `authorized_key` do not reformat or reorder the other lines",
		mend: func(c call, theirs, ours *outcome) {
			if _, before := c.edited(); c.is("authorized_key") && ours.Verdict == changed {
				theirs.forget("size")
				for _, o := range []*outcome{theirs, ours} {
					o.vary(file, func(_ string, n *node) {
						// Where a line is repeated, Ansible puts a new one anywhere.
						if n.Data = asAnsibleWrites(n.Data); repeats(before) {
							n.Data = strings.Join(slices.Sorted(strings.Lines(n.Data)), "")
						}
					})
				}
			}
		},
	},
	{
		words: "`authorized_key` also removes each other form of a key that it is given",
		mend: func(c call, theirs, ours *outcome) {
			path, before := c.edited()
			if after := ours.Changes[path].Data; c.is("authorized_key") && theirs.Verdict == ok && repeats(before) &&
				strings.Count(after, "\n") == strings.Count(asAnsibleWrites(before), "\n") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "It changes nothing behind a link that it replaces, symbolic or hard",
		mend: func(c call, theirs, ours *outcome) {
			if f := c.Given[c.path("path")]; c.is("authorized_key") && (f.Kind == link && !c.flag("follow", false) || c.Given["f2"].Kind == hard) {
				if n := ours.Changes["f2"]; n.Kind == "" || n.Mode == f.Mode {
					borrow(theirs, ours, "f2")
				}
			}
		},
	},
	{
		words: "`known_hosts` and `authorized_key` refuse a `path` that leads to a folder, and the former an empty `name`",
		mend: func(c call, theirs, ours *outcome) {
			if c.is("known_hosts", "authorized_key") && c.Given[c.Given.resolve(c.path("path"))].Kind == folder && ours.refused("is a directory") ||
				c.is("known_hosts") && c.text("name") == "" && ours.refused("name is empty") {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "With `state: absent` it removes each line that has the given key, and no other",
		mend: func(c call, theirs, ours *outcome) {
			path, before := c.edited()
			key := strings.Fields(c.text("key"))
			if !c.is("known_hosts") || c.text("state") != "absent" || len(key) == 0 || theirs.Verdict == failed || ours.Verdict == failed {
				return
			}
			hasKey := func(line string) bool { return strings.Contains(line, key[slices.IndexFunc(key, isKey)]) }
			if c.Check && ours.Verdict == ok && !hasKey(before) {
				theirs.Verdict = ok
			}
			others := func(text string) []string { return slices.DeleteFunc(slices.Collect(strings.Lines(text)), hasKey) }
			after := func(o *outcome) string {
				return cmp.Or(o.Changes[c.path("path")], o.Changes[path], node{Data: before}).Data
			}
			remaining := func(o *outcome) int { return strings.Count(after(o), "\n") - len(others(after(o))) }
			if slices.Equal(others(after(ours)), others(before)) && (remaining(ours) < remaining(theirs) || len(others(after(theirs))) < len(others(before))) {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "leaves no `.old` file",
		mend: func(c call, theirs, _ *outcome) {
			if c.is("known_hosts") {
				delete(theirs.Changes, c.path("path")+".old")
			}
		},
	},
	{
		words: "Removing such a line removes no other",
		mend: func(c call, theirs, ours *outcome) {
			if c.is("known_hosts") && c.text("state") == "absent" && strings.HasPrefix(c.text("key"), "@") && ours.Verdict == ok && theirs.Verdict == changed {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`known_hosts` and `authorized_key` put no key straight after a byte order mark",
		mend: func(c call, theirs, ours *outcome) {
			path, before := c.edited()
			allow(theirs, ours, func(p string, n node) bool {
				return c.is("known_hosts", "authorized_key") && before == "\ufeff" && p == path && strings.HasSuffix(n.Data, "\n"+strings.TrimPrefix(theirs.Changes[p].Data, before))
			})
		},
	},
	{
		words: "A link that it replaces passes on the mode of its file",
		mend: func(c call, theirs, ours *outcome) {
			if name := c.path("path"); c.is("known_hosts") && c.Given[name].Kind == link && ours.Changes[name].Mode == c.Given[c.Given.resolve(name)].Mode {
				theirs.forget("mode")
				ours.forget("mode")
				theirs.vary(file, func(_ string, n *node) { n.Mode = ours.Changes[name].Mode })
			}
		},
	},
	{
		words: "A line with `@revoked` or `@cert-authority` takes no other's place, and its staying is no change",
		mend: func(c call, theirs, ours *outcome) {
			_, before := c.edited()
			line, after := strings.TrimSpace(c.text("key")), ours.Changes[c.path("path")].Data
			added, kept := strings.CutPrefix(plainest(c, after), plainest(c, before))
			unmarked := func(line string) bool { return strings.Contains(line, " AAAA") && !strings.HasPrefix(line, "@") }
			stays := plainest(c, theirs.Changes[c.path("path")].Data) == plainest(c, before) || c.Check && !slices.ContainsFunc(strings.Split(before, "\n"), unmarked)
			if c.is("known_hosts") && theirs.Verdict == changed && (strings.HasPrefix(line, "@") && kept && strings.Count(added, "\n") == 1 ||
				line == "" && ours.Verdict == ok && strings.Contains(before, "@") && stays) {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "So does `ini_file` where the link stays",
		mend: func(c call, theirs, ours *outcome) {
			path, before := c.edited()
			allow(theirs, ours, func(p string, n node) bool {
				return c.is("ini_file") && p == path && p != c.path("path") && plainest(c, n.Data) == plainest(c, before) && theirs.Verdict == ok
			})
		},
	},
	{
		words: "With `state: absent` and neither section nor option, it removes only what is above the first heading",
		mend: func(c call, theirs, ours *outcome) {
			if !c.is("ini_file") || c.text("state") != "absent" || c.text("section")+c.text("option") != "" || theirs.Verdict == failed {
				return
			}
			path, before := c.edited()
			_, rest, found := strings.Cut("\n"+withoutMark(c, before), "\n[")
			if found {
				rest = "[" + rest
			}
			if after := cmp.Or(ours.Changes[c.path("path")], ours.Changes[path], node{Data: before}).Data; ours.Verdict != failed && after == rest {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`ini_file` with `exclusive` leaves one line for the option",
		mend: func(c call, theirs, ours *outcome) {
			if !c.flag("allow_no_value", false) || !c.flag("exclusive", true) || c.text("option") == "" || c.text("state") == "absent" {
				return
			}
			others := func(text string) []string {
				return slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
					name, _, _ := strings.Cut(line, "=")
					return strings.Trim(name, "#; \n") == c.text("option")
				})
			}
			theirs.vary(file, func(path string, n *node) {
				if after := ours.Changes[path].Data; len(after) < len(n.Data) && ours.Changes[path].Kind == file && slices.Equal(others(after), others(n.Data)) {
					n.Data = after
					theirs.forget("size")
				}
			})
		},
	},
	{
		words: "`replace` gives a file its attributes where `before` or `after` does not match too",
		mend: func(c call, theirs, ours *outcome) {
			if msg, _ := theirs.Values["msg"].(string); strings.HasPrefix(msg, "Pattern for before/after") && ours.Verdict != ok {
				path, before := c.edited()
				if theirs.forget("msg"); c.hasBadAttribute() && ours.refused("") {
					accept(theirs, ours)
				}
				if c.Check && c.has("mode") && ours.Verdict == changed {
					theirs.Verdict = changed
				}
				allow(theirs, ours, func(p string, n node) bool {
					return p == path && plainest(c, n.Data) == plainest(c, before)
				})
			}
		},
	},
	{
		words: "`ini_file` with `exclusive` leaves one line for the option, with `allow_no_value` too",
		restate: func(c *call) bool {
			applies := c.flag("allow_no_value", false) && c.flag("exclusive", true) && (c.has("value") || c.has("values"))
			if applies {
				delete(c.Args, "allow_no_value")
			}
			return applies
		},
	},
	{
		words: "It adds a section that has no option",
		mend: func(c call, theirs, ours *outcome) {
			if !c.is("ini_file") || c.text("option") != "" || c.text("state") == "absent" || theirs.Verdict != failed && c.Args["option"] != "" {
				return
			}
			// Nothing is taken away, and no line is added but the heading and those of section_has_values.
			_, before := c.edited()
			lines := strings.Split(before, "\n")
			for _, n := range ours.Changes {
				added, kept := strings.CutPrefix(n.Data, strings.TrimSuffix(withoutMark(c, before), "\n"))
				added, _, _ = strings.Cut(strings.TrimLeft(added, "\r\n"), "\n")
				if n.Kind == file && n.Data != before && (!kept || slices.Contains(lines, added) && !c.has("section_has_values") || strings.TrimSpace(added) != "["+c.text("section")+"]") {
					return
				}
			}
			if ours.Verdict != failed {
				accept(theirs, ours)
			}
		},
	},
	{
		words: "`ini_file` without `section` fails where `section_has_values` does not hold",
		mend: func(c call, theirs, ours *outcome) {
			if c.is("ini_file") && c.text("section") == "" && ours.refused("a new section needs a name") && theirs.Verdict != ok {
				accept(theirs, ours)
			}
		},
	},
}
