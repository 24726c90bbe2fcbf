package account

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

type home struct {
	Home       *string `arg:"home,path" doc:"Its home folder."`
	CreateHome bool    `arg:"create_home" aliases:"createhome" default:"true" doc:"Make the home if it is missing."`
	MoveHome   bool    `arg:"move_home" default:"false" doc:"Move the old home's content when home changes."`
	Skeleton   *string `arg:"skeleton" doc:"The folder that a new home is a copy of."`
	Umask      *string `arg:"umask" doc:"The umask that a new account's home is made with."`
}

func (h home) homeOf(account *inspect.User) string {
	if h.Home != nil {
		return *h.Home
	}
	return account.Home
}

// newHome returns where an account that is about to be made will have its home, unless that is there already.
func (h home) newHome(host inspect.Reader, name string) []string {
	base := "/home"
	defaults, _ := host.ReadFile("/etc/default/useradd")
	for line := range strings.Lines(defaults) {
		if dir, ok := strings.CutPrefix(strings.TrimSpace(line), "HOME="); ok {
			base = strings.Trim(dir, `"`)
		}
	}
	dir := filepath.Clean(*cmp.Or(h.Home, new(filepath.Join(base, name))))
	return when(h.CreateHome && !inspect.Present(host, dir), []string{dir})
}

// mailbox is where shadow's programs keep an account's mail.
func mailbox(name string) string { return "/var/mail/" + name }

// makeParents makes the folders above a declared home, which older versions of useradd do not.
func (h home) makeParents() act.Action {
	if h.Home == nil || !h.CreateHome {
		return nil
	}
	return act.MakeFolder{Path: filepath.Dir(filepath.Clean(*h.Home))}
}

// makeHome does for an account that exists what useradd does for a new one.
func (h home) makeHome(host inspect.Reader, account *inspect.User) act.Action {
	dir := filepath.Clean(account.Home)
	steps := act.Steps{act.MakeFolder{Path: filepath.Dir(dir)}, act.MakeFolder{Path: dir, Private: true}}
	if skeleton := host.Env().Abs(*cmp.Or(h.Skeleton, new("/etc/skel"))); inspect.IsDir(host, skeleton) {
		steps = append(steps, act.Command("cp", "-RPp", skeleton+"/.", dir).Within(act.Scope{Trees: []string{dir}}))
	}
	return append(steps, act.SetAttributes{Path: dir, Attributes: fileattr.Attributes{Mode: homeMode(host)}},
		// chown takes the top folder last, so the user cannot swap anything in while it works.
		act.Command("chown", "-hR", strconv.FormatInt(account.UID, 10)+":"+strconv.FormatInt(account.GID, 10), dir).
			Within(act.Scope{AttributeTrees: []string{dir}}))
}

func homeMode(host inspect.Reader) int64 {
	umask := host.Env().Umask()
	defs, _ := host.ReadFile("/etc/login.defs")
	for line := range strings.Lines(defs) {
		if f := strings.Fields(line); len(f) == 2 {
			switch bits, err := strconv.ParseUint(f[1], 8, 9); {
			case err == nil && f[0] == "HOME_MODE":
				return int64(bits)
			case err == nil && f[0] == "UMASK":
				umask = uint32(bits)
			}
		}
	}
	return int64(0o777 &^ umask)
}
