package files

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/outcome"
)

type tempFile struct {
	State  string `arg:"state" choices:"file,directory" default:"file" doc:"What to make."`
	Path   string `arg:"path,path" doc:"The folder to make it in. The default is the system's."`
	Prefix string `arg:"prefix" default:"ansible." doc:"The start of its name."`
	Suffix string `arg:"suffix" default:"" doc:"The end of its name."`
}

func (t tempFile) Run(host *module.Host) (err error) {
	if strings.Contains(t.Suffix, "*") {
		return module.Failf("The suffix cannot hold a *.")
	}
	dir := filepath.Clean(host.Abs(cmp.Or(t.Path, host.Getenv("TMPDIR"), host.Getenv("TEMP"), host.Getenv("TMP"), "/tmp")))
	path, pattern := "", t.Prefix+"*"+t.Suffix
	if t.State == "directory" {
		path, err = os.MkdirTemp(dir, pattern)
	} else if f, createErr := os.CreateTemp(dir, pattern); createErr != nil {
		err = createErr
	} else {
		path, err = f.Name(), f.Close()
	}
	if err != nil {
		return module.Failf("%s: '%s'", strerror(err), dir)
	}
	host.Changed(outcome.Change{What: "created"})
	host.Return("path", path)
	host.ReturnFile(path)
	return nil
}
