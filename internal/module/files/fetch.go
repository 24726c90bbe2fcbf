package files

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/outcome"
)

// Fetch is the host's half of fetch. It names a file and gives its checksum, and sends it if the controller asks.
type Fetch struct {
	Src              string `arg:"src,required,path" doc:"The file on the host."`
	Dest             string `arg:"dest,required" doc:"The folder on the controller. The file goes to HOST/its/whole/path inside it."`
	Flat             bool   `arg:"flat" default:"false" doc:"Take dest as the file's name, or with a final slash as the folder that it goes straight into."`
	FailOnMissing    bool   `arg:"fail_on_missing" default:"true" doc:"Fail where the file cannot be read."`
	ValidateChecksum bool   `arg:"validate_checksum" default:"true" doc:"Check that what arrived is what the host read."`
}

// Query reads the file once.
func (f Fetch) Query(host *module.Reader) error {
	source, err := openSource(host, f.Src)
	if err != nil {
		why := err.Error()
		if host.IsDir(f.Src) {
			why = "remote file is a directory, fetch cannot work on directories"
		} else if inode, err := host.Stat(f.Src); inode == nil && err == nil {
			why = "the remote file does not exist"
		} else if err != nil {
			why += ": " + strerror(err)
		}
		return module.Failf("%s, not transferring", why).With("file", f.Src)
	}
	defer source.Close()
	digest := sha1.New()
	if _, err := io.Copy(io.MultiWriter(digest, cmp.Or(host.Download(), io.Discard)), source); err != nil {
		return err
	}
	host.Return("file", f.Src, "checksum", hex.EncodeToString(digest.Sum(nil)))
	return nil
}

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
