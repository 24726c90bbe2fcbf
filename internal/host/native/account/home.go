package account

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
)

type home struct {
	Home       *string `arg:"home,path" doc:"Its home folder."`
	CreateHome bool    `arg:"create_home" aliases:"createhome" default:"true" doc:"Make the home if it is missing."`
	MoveHome   bool    `arg:"move_home" default:"false" doc:"Move the old home's content when home changes."`
	Skeleton   *string `arg:"skeleton" doc:"The folder that a new home is a copy of."`
	Umask      *string `arg:"umask" doc:"The umask that a new account's home is made with."`
}

func (h home) homeOf(account *module.User) string {
	if h.Home != nil {
		return *h.Home
	}
	return account.Home
}

// makeParents makes the folders above a declared home, which older versions of useradd do not.
func (h home) makeParents(host *module.Host) error {
	if h.Home == nil || !h.CreateHome {
		return nil
	}
	return host.MakeFolders(filepath.Dir(filepath.Clean(*h.Home)))
}

// makeHome does for an account that exists what useradd does for a new one.
func (h home) makeHome(host *module.Host, account *module.User) error {
	dir := filepath.Clean(account.Home)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err // usermod has just moved it here
	}
	if err := errors.Join(host.MakeFolders(filepath.Dir(dir)), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	skeleton := host.Abs(*cmp.Or(h.Skeleton, new("/etc/skel")))
	if info, err := os.Stat(skeleton); err == nil && info.IsDir() {
		if err := module.Command("cp", "-RPp", skeleton+"/.", dir).Do(host); err != nil {
			return err
		}
	}
	if err := os.Chmod(dir, homeMode(host.Umask())); err != nil {
		return err
	}
	// chown takes the top folder last, so the user cannot swap anything in while it works.
	return module.Command("chown", "-hR", strconv.FormatInt(account.UID, 10)+":"+strconv.FormatInt(account.GID, 10), dir).Do(host)
}

func homeMode(umask uint32) fs.FileMode {
	defs, _ := os.ReadFile("/etc/login.defs")
	for line := range strings.Lines(string(defs)) {
		if f := strings.Fields(line); len(f) == 2 {
			switch bits, err := strconv.ParseUint(f[1], 8, 9); {
			case err == nil && f[0] == "HOME_MODE":
				return fs.FileMode(bits)
			case err == nil && f[0] == "UMASK":
				umask = uint32(bits)
			}
		}
	}
	return fs.FileMode(0o777 &^ umask)
}
