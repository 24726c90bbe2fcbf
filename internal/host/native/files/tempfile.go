package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/wire/taskresult"
)

type tempFile struct {
	State  string `arg:"state" choices:"file,directory" default:"file" doc:"What to make."`
	Path   string `arg:"path,path" doc:"The folder to make it in. The default is the system's."`
	Prefix string `arg:"prefix" default:"ansible." doc:"The start of its name."`
	Suffix string `arg:"suffix" default:"" doc:"The end of its name."`
}

func (t tempFile) Run(host *module.Host) (err error) {
	if strings.Contains(t.Prefix+t.Suffix, "/") {
		return module.Failf("The prefix and the suffix cannot hold a slash.")
	}
	dir := filepath.Clean(host.Abs(cmp.Or(t.Path, host.Getenv("TMPDIR"), host.Getenv("TEMP"), host.Getenv("TMP"), "/tmp")))
	path := join(dir, t.Prefix+strings.ToLower(rand.Text()[:8])+t.Suffix)
	if t.State == "directory" {
		err = os.Mkdir(path, 0o700)
	} else if f, createErr := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); createErr != nil {
		err = createErr
	} else {
		err = f.Close()
	}
	if errors.Is(err, fs.ErrExist) {
		return t.Run(host)
	}
	if err != nil {
		return module.Failf("%s: '%s'", module.Strerror(err), dir)
	}
	host.Changed(taskresult.Change{What: "created"})
	host.Return("path", path)
	host.ReturnFile(path)
	return nil
}
