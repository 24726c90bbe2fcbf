package files

import (
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"github.com/muster/muster/internal/host/module"
)

type slurp struct {
	Src   string `arg:"src,required,path" aliases:"path" doc:"The file to read."`
	Armor bool   `arg:"armor" default:"true" doc:"Return the content in base64. Without this it must be UTF-8."`
}

// maxSlurp bounds what travels inside a result.
const maxSlurp = 128 << 20

func (s slurp) Query(host *module.Reader) error {
	f, err := openSource(host, s.Src)
	if err != nil {
		return err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxSlurp+1))
	switch {
	case err != nil:
		return module.Failf("Unable to slurp file: %w", err)
	case len(content) > maxSlurp:
		return module.Failf("%s is larger than %d MiB. Use fetch, which streams it.", s.Src, maxSlurp>>20)
	case s.Armor:
		host.Return("content", base64.StdEncoding.EncodeToString(content), "source", s.Src, "encoding", "base64")
	case !utf8.Valid(content):
		return module.Failf("%s is not UTF-8, so it cannot be returned without armor.", s.Src)
	default:
		host.Return("content", content, "source", s.Src, "encoding", "utf-8")
	}
	return nil
}

// openSource opens a file whose content goes to the controller.
func openSource(host *module.Reader, path string) (*os.File, error) {
	if host.IsDir(path) {
		return nil, module.Failf("Source is a directory and must be a file: %s", path)
	}
	f, err := os.Open(host.Abs(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, module.Failf("File not found: %s", path)
	case errors.Is(err, fs.ErrPermission):
		return nil, module.Failf("File is not readable: %s", path)
	case err != nil:
		return nil, module.Failf("Unable to slurp file: %w", err)
	}
	return f, nil
}
