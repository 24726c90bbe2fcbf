package files

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"io"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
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
func (f Fetch) Query(task *module.Task) error {
	source, err := openSource(task.Host, f.Src)
	if err != nil {
		why := err.Error()
		if inspect.IsDir(task.Host, f.Src) {
			why = "remote file is a directory, fetch cannot work on directories"
		} else if inode, err := task.Host.Stat(f.Src); inode == nil && err == nil {
			why = "the remote file does not exist"
		} else if err != nil {
			why += ": " + fail.Strerror(err)
		}
		return fail.Errorf("%s, not transferring", why).With("file", f.Src)
	}
	defer source.Close()
	digest := sha1.New()
	if _, err := io.Copy(io.MultiWriter(digest, cmp.Or(task.Download(), io.Discard)), source); err != nil {
		return err
	}
	task.Return("file", f.Src, "checksum", hex.EncodeToString(digest.Sum(nil)))
	return nil
}
