package action

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/files"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// fetch asks for a file's checksum, and for the file only if the copy here differs.
func fetch(ctx context.Context, t *Task) (*wire.Result, error) {
	if t.Args.At("src") == nil || t.Args.At("dest") == nil {
		return nil, payloadError(t, errors.New("src and dest are required"))
	}
	for _, option := range []struct{ name, title string }{{"src", "source"}, {"dest", "dest"}} {
		if _, isText := t.Args.At(option.name).(string); !isText {
			return nil, payloadError(t, fmt.Errorf("Invalid type supplied for %s option, it must be a string", option.title))
		}
	}
	readLoosely(t, "flat", "fail_on_missing", "validate_checksum")
	args, err := param.Decode[files.Fetch](t.Args, param.Context{Module: "fetch", Warn: t.Warn})
	if err != nil {
		return nil, err
	}
	if t.Check {
		return skippedInCheckMode("msg", "check mode not (yet) supported for this module"), nil
	}
	found, err := t.Remote.Call(ctx, &wire.Call{Module: "fetch", Args: t.Args})
	if err != nil {
		return nil, err
	}
	source := value.Str(found.Values.At("file"))
	if value.Truth(found.Values.At("failed")) {
		if args.FailOnMissing || !found.Values.Has("file") {
			return found, nil
		}
		return answer("changed", false, "file", source, "msg", value.Str(found.Values.At("msg"))+", ignored"), nil
	}
	dir, name, err := fetchTarget(t, args, source)
	if err != nil {
		return nil, payloadError(t, err)
	}
	dest := filepath.Join(dir, name)
	if info, err := os.Stat(dest); err == nil && info.IsDir() {
		return nil, payloadError(t, fmt.Errorf("calculated dest '%s' is an existing directory, use another path", dest))
	}
	if whole, err := filepath.Abs(dest); err == nil && args.Flat { // no part of that path is the host's word
		dir, name = filepath.Split(inspect.RealPath(controller, whole))
	}
	result := answer("changed", false, "dest", dest, "file", source)
	result.Evidence = taskresult.Verified
	have, why := newSums(), "created"
	if old, err := os.OpenInRoot(dir, name); err == nil {
		_, _ = io.Copy(have, old) // a copy that cannot be read differs
		old.Close()
		if why = "content"; have.values().At("checksum") == found.Values.At("checksum") {
			result.Values.Update(have.values())
			return result, nil
		}
	}
	result.Values.Set("changed", true)
	result.Changes = []taskresult.Change{{What: why}}
	arrived, err := download(ctx, t, args, dir, name)
	result.Values.Update(arrived)
	return result, err
}

// fetchTarget returns the folder that the user named, and a path that stays inside it whatever the host said.
func fetchTarget(t *Task, args files.Fetch, source string) (dir, name string, err error) {
	dest := userfile.Expand(args.Dest, os.LookupEnv)
	if !filepath.IsAbs(dest) && len(t.Search) > 0 {
		dest = t.Search[len(t.Search)-1] + "/" + dest
	}
	switch info, statErr := os.Stat(dest); {
	case !args.Flat:
		// Only a ".." that the task itself has may leave the host's own folder, and none leaves dest.
		inside := strings.TrimLeft(source, "/")
		if name = filepath.Join(t.Host, inside); (source == args.Src || filepath.IsLocal(inside)) && filepath.IsLocal(t.Host) && filepath.IsLocal(name) {
			return dest, name, nil
		}
	case strings.HasSuffix(dest, "/"):
		if name = filepath.Base(args.Src); filepath.IsLocal(name) {
			return dest, name, nil
		}
	case statErr == nil && info.IsDir():
		return "", "", errors.New("dest is an existing directory, use a trailing slash if you want to fetch src into that directory")
	default:
		return filepath.Dir(dest), filepath.Base(dest), nil
	}
	return "", "", fmt.Errorf("Detected directory traversal, expected to be contained in '%s' but got '%s'", dest, source)
}

// download brings a file under a temporary name, and gives it its own only when it is whole.
func download(ctx context.Context, t *Task, args files.Fetch, dir, name string) (_ *value.Dict, err error) {
	var made act.NewFolders
	made.Expect(filepath.Dir(filepath.Join(dir, name)))
	defer func() {
		if err != nil {
			made.Remove()
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, payloadError(t, err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, payloadError(t, err)
	}
	defer root.Close()
	staged, perm := filepath.Join(filepath.Dir(name), ".muster-"+rand.Text()), os.FileMode(0o666)
	old, _ := root.Stat(name) // nil where there is none
	if old != nil {
		perm = old.Mode().Perm()
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, payloadError(t, err)
	}
	f, err := root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, payloadError(t, err)
	}
	defer root.Remove(staged) //nolint:errcheck // it is gone already unless something failed
	if old != nil {           // the new file takes the old one's place as far as this user can arrange that
		owner := old.Sys().(*syscall.Stat_t)
		_, _ = f.Chown(int(owner.Uid), int(owner.Gid)), f.Chmod(perm)
	}
	arrived := newSums()
	sent, err := t.Remote.Call(ctx, &wire.Call{Module: "fetch", Args: t.Args, Download: io.MultiWriter(f, arrived)})
	if err = cmp.Or(err, payloadError(t, f.Close())); err != nil {
		return nil, err
	}
	values, remote := arrived.values(), sent.Values.At("checksum")
	switch {
	case value.Truth(sent.Values.At("failed")):
		return nil, payloadError(t, errors.New(value.Str(sent.Values.At("msg"))))
	case args.ValidateChecksum && values.At("checksum") != remote:
		return nil, payloadError(t, errors.New("checksum mismatch"))
	}
	values.Update(value.DictOf("remote_checksum", remote, "remote_md5sum", nil))
	return values, payloadError(t, root.Rename(staged, name))
}

// checksums takes content, and gives the two checksums that fetch returns.
type checksums struct {
	io.Writer
	values func() *value.Dict
}

func newSums() checksums {
	strong, legacy := sha1.New(), md5.New()
	return checksums{io.MultiWriter(strong, legacy), func() *value.Dict {
		return value.DictOf("checksum", hex.EncodeToString(strong.Sum(nil)), "md5sum", hex.EncodeToString(legacy.Sum(nil)))
	}}
}
