package files

import (
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"unicode/utf8"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
)

type slurp struct {
	Src   string `arg:"src,required,path" aliases:"path" doc:"The file to read."`
	Armor bool   `arg:"armor" default:"true" doc:"Return the content in base64. Without this it must be UTF-8."`
}

// maxSlurp bounds what travels inside a result.
const maxSlurp = 128 << 20

func (s slurp) Query(task *module.Task) error {
	f, err := openSource(task.Host, s.Src)
	if err != nil {
		return err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxSlurp+1))
	switch {
	case err != nil:
		return fail.Errorf("Unable to slurp file: %w", err)
	case len(content) > maxSlurp:
		return fail.Errorf("%s is larger than %d MiB. Use fetch, which streams it.", s.Src, maxSlurp>>20)
	case s.Armor:
		task.Return("content", base64.StdEncoding.EncodeToString(content), "source", s.Src, "encoding", "base64")
	case !utf8.Valid(content):
		return fail.Errorf("%s is not UTF-8, so it cannot be returned without armor.", s.Src)
	default:
		task.Return("content", content, "source", s.Src, "encoding", "utf-8")
	}
	return nil
}

// openSource opens a file whose content goes to the controller.
func openSource(host inspect.Reader, path string) (inspect.File, error) {
	if inspect.IsDir(host, path) {
		return nil, fail.Errorf("Source is a directory and must be a file: %s", path)
	}
	f, err := host.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fail.Errorf("File not found: %s", path)
	case errors.Is(err, fs.ErrPermission):
		return nil, fail.Errorf("File is not readable: %s", path)
	case err != nil:
		return nil, fail.Errorf("Unable to slurp file: %w", err)
	}
	return f, nil
}
