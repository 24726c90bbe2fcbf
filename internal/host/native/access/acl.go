package access

import (
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

type acl struct {
	Path        string `arg:"path,required,path" aliases:"name" doc:"The file or folder."`
	State       string `arg:"state" choices:"absent,present,query" default:"query" doc:"Whether the entry should be there. query only lists."`
	Etype       string `arg:"etype" choices:"group,mask,other,user" doc:"The kind of entry."`
	Entity      string `arg:"entity" default:"" doc:"The user or group that it is for."`
	Permissions string `arg:"permissions" doc:"Any of r, w, x and X."`
	Entry       string `arg:"entry" doc:"All three at once, as etype:entity:permissions."`
	Default     bool   `arg:"default" default:"false" doc:"Manage the list that a folder hands down to what is made in it."`
	Recursive   bool   `arg:"recursive" aliases:"recurse" default:"false" doc:"Apply to everything inside a folder too."`
	Follow      bool   `arg:"follow" default:"true" doc:"Follow links."`
	Mask        string `arg:"recalculate_mask" choices:"default,mask,no_mask" default:"default" doc:"Whether to work out the mask again."`
	NFSv4       bool   `arg:"use_nfsv4_acls" default:"false" native:"false" doc:"NFSv4 lists, which are left to Ansible's own module."`
}

// entry returns the declared entry as setfacl takes it.
func (a acl) entry() (string, error) {
	switch {
	case a.State == "query" && (a.Recursive || a.Mask != "default" || a.Entry != ""):
		return "", fail.Errorf("'recursive', 'recalculate_mask' and 'entry' MUST NOT be set when 'state=query'.")
	case a.State == "query":
		return "", nil
	case a.Entry != "" && a.Etype+a.Entity+a.Permissions != "":
		return "", fail.Errorf("'entry' MUST NOT be set when 'entity', 'etype' or 'permissions' are set.")
	case a.Entry != "":
		return a.wholeEntry()
	case a.Etype == "":
		return "", fail.Errorf("'etype' MUST be set when 'state=%s'.", a.State)
	case a.State == "absent" && a.Permissions != "":
		return "", fail.Errorf("'permissions' MUST NOT be set when 'state=absent'.")
	case a.State == "absent" && a.Entity == "":
		return "", fail.Errorf("'entity' MUST be set when 'state=absent'.")
	case a.State == "absent":
		return a.Etype + ":" + a.Entity, nil
	}
	return a.Etype + ":" + a.Entity + ":" + a.Permissions, nil
}

// inherited reports whether the task concerns a folder's default list, which an entry says by starting with d.
func (a acl) inherited() bool { return a.Default || strings.HasPrefix(strings.ToLower(a.Entry), "d") }

// wholeEntry reads the parameter entry. One that is to go may still have its permissions, which setfacl refuses.
func (a acl) wholeEntry() (string, error) {
	parts := strings.Split(a.Entry, ":")
	switch {
	case a.State == "present" && len(parts) != 3 && len(parts) != 4:
		return "", fail.Errorf("'entry' MUST have 3 or 4 sections divided by ':' when 'state=present'.")
	case a.State == "absent" && len(parts) != 2 && len(parts) != 3:
		return "", fail.Errorf("'entry' MUST have 2 or 3 sections divided by ':' when 'state=absent'.")
	case strings.HasPrefix(strings.ToLower(a.Entry), "d"):
		parts = parts[1:]
	}
	for _, kind := range []string{"user", "group", "mask", "other"} {
		if strings.HasPrefix(strings.ToLower(parts[0]), kind[:1]) {
			parts[0] = kind
		}
	}
	if a.State == "absent" {
		parts = parts[:min(len(parts), 2)]
	}
	return strings.Join(parts, ":"), nil
}

func (a acl) command(program string, args ...any) process.Cmd {
	scope := []any{process.Flag("--default", a.inherited()), process.Flag("--recursive", a.Recursive), process.Flag("--physical", !a.Follow)}
	return process.Command(program, append(append(scope, args...), "--", a.Path)...)
}

// Read has setfacl rehearse the change. For a file that it would leave as it is, it prints "*,*".
func (a acl) Read(task *module.Task) ([]module.Difference, error) {
	if !inspect.Exists(task.Host, a.Path) {
		return nil, fail.Errorf("Path not found or not accessible.")
	}
	entry, err := a.entry()
	if entry == "" {
		return nil, err
	}
	verb, what := "--modify", entry+" set"
	if a.State == "absent" {
		verb, what = "--remove", entry+" removed"
	}
	change := []any{process.Flag("--mask", a.Mask == "mask"), process.Flag("--no-mask", a.Mask == "no_mask"), verb, entry}
	rehearsal, err := process.Succeeded(task.Host.Query(a.command("setfacl", append([]any{"--test"}, change...)...)))
	for line := range strings.Lines(rehearsal) {
		if err == nil && !strings.HasSuffix(strings.TrimSpace(line), "*,*") {
			scope := act.Scope{Attributes: []string{a.Path}}
			if a.Recursive {
				scope = act.Scope{AttributeTrees: scope.Attributes}
			}
			return module.Needs(what, act.Run{Cmd: a.command("setfacl", change...)}.Within(scope)), nil
		}
	}
	return nil, err
}

func (acl) Compare(differences []module.Difference) ([]module.Difference, error) {
	return differences, nil
}

func (a acl) Report(r *module.Report[[]module.Difference]) {
	listing, err := process.Succeeded(r.Host.Query(a.command("getfacl", "--omit-header", "--absolute-names")))
	if err != nil {
		r.Warnf("The list could not be read: %v", err)
	}
	entry, _ := a.entry() // Read has checked it
	msg := entry + " is " + a.State
	if a.State == "query" {
		msg = "current acl"
	}
	var lines []string // with an empty one between the files of a recursive listing
	for line := range strings.Lines(strings.TrimSpace(listing)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	r.Return("msg", msg, "acl", lines)
}
