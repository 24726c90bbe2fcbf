package overlay

import (
	"strings"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire"
)

// The overlay keeps its own copy of each account file that shadow's tools will have edited. The copy has the entries
// right, but for the ids that the tools pick, and not each byte. So it serves look-ups and the account modules, and for
// any other reader the file is in doubt.

const (
	// tables is the folder of those copies. No file can be in it.
	tables         = "/\x00accounts"
	accountsEdited = "an earlier task changes accounts"
)

func (v *View) editsAccounts() bool { return v.module == "user" || v.module == "group" }

// table returns the overlay's copy of an account file, if it has one.
func (v *View) table(path string) (text string, edited bool) {
	n, doubt := v.tree.under(tables + path)
	if !n.isNew() {
		return "", false
	} else if n.change.Withheld {
		doubt = accountsEdited
	}
	v.note(doubt, false)
	return n.change.Text, true
}

// doubtOf returns the first doubt on the way to a path, unless it is the one that is expected.
func (v *View) doubtOf(path, expected string) string {
	if _, doubt := v.tree.under(path); doubt != expected {
		return doubt
	}
	return ""
}

// Account implements [inspect.Reader]. Packages add accounts, and leave alone those that are there.
func (v *View) Account(database, key string) (fields []string, err error) {
	path := "/etc/" + database
	if _, edited := v.table(path); edited {
		fields, err = inspect.FindAccount(accountFiles{v.real, v}, database, key)
	} else if n, _ := v.tree.under(path); n.isNew() {
		fields, err = inspect.FindAccount(v, database, key)
	} else {
		fields, err = v.real.Account(database, key)
	}
	_, doubt := v.tree.under(tables)
	if v.note(doubt, false); fields == nil || v.editsAccounts() {
		v.note(v.doubtOf(path, accountsEdited), false)
	}
	return fields, err
}

// accountFiles is the host with the overlay's copies of the account files.
type accountFiles struct {
	inspect.Reader
	view *View
}

func (f accountFiles) ReadFile(path string) (string, error) {
	if text, edited := f.view.table(path); edited {
		return text, nil
	}
	return f.view.ReadFile(path)
}

// Query leaves out of getent's answers the local accounts, of which the copies know better.
func (f accountFiles) Query(c process.Cmd) (process.Output, error) {
	out, err := f.Reader.Query(c)
	name, _, _ := strings.Cut(out.Stdout, ":")
	if local, _ := inspect.LocalEntry(f.Reader, "/etc/"+c.Argv[len(c.Argv)-2], name); local != nil {
		out.Stdout = ""
	}
	return out, err
}

// edit rewrites entries of the copy of an account file. Change returns nil to drop one.
func (v *View) edit(file string, change func(fields []string) []string, added ...string) {
	path := "/etc/" + file
	text, _ := accountFiles{v.real, v}.ReadFile(path) // the tool itself will say that it may not
	var edited strings.Builder
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if len(fields) >= 4 && change != nil {
			fields = change(fields)
		}
		if fields != nil {
			edited.WriteString(strings.Join(fields, ":") + "\n")
		}
	}
	if added != nil {
		edited.WriteString(strings.Join(added, ":") + "\n")
	}
	v.add(wire.Pending{Kind: wire.Made, Path: tables + path, Text: edited.String(), Public: file != "shadow"})
	v.doubtPaths(accountsEdited, path, path+"-", "/etc/gshadow", "/etc/subuid", "/etc/subgid")
}

// set changes the fields of one entry, each to the argument of a flag.
func (v *View) set(file, name string, given flags, columns map[string]int) {
	v.edit(file, func(fields []string) []string {
		for flag, column := range columns {
			if text, ok := given[flag]; ok && fields[0] == name && column < len(fields) {
				fields[column] = text
			}
		}
		return fields
	})
}

func (v *View) drop(file, name string) {
	v.edit(file, func(fields []string) []string { return map[bool][]string{true: fields}[fields[0] != name] })
}
