package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/digest"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/wire"
)

// What the client has and this worker does not is an error for whatever reads it, and never another value.

// CheckVariable is part of [config.Worker].
func (c *controller) CheckVariable(name string) error {
	state := "is not set where this run was asked for, but is on its worker"
	if clientHas, unshared := c.Unshared[name]; !unshared {
		return nil
	} else if clientHas {
		state = "is set where this run was asked for, and its worker is not known to have that value"
	}
	return fmt.Errorf("The environment variable '%s' %s. MUSTER_CLUSTER_ENV=%[1]s takes the client's, and MUSTER_CLUSTER_WORKER_ENV=%[1]s the worker's.", name, state)
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // the settings could not have been read without a working folder
	return path
}

// asSent returns the name that the client has for a path here, or nothing.
func (c *controller) asSent(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if sent, inCopy := strings.CutPrefix(absolute(path), c.Root+"/"); inCopy {
		return "/" + sent
	}
	return ""
}

func stayedBehind(path string) error {
	return fmt.Errorf("%s has not been sent to the cluster, as no password file, key, record or special file is. Keep it out of what tasks read.", path)
}

// CheckPath is part of [userfile.Guard].
func (c *controller) CheckPath(path string) error {
	if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") {
		if err := cmp.Or(c.operator.Config.CheckExpansion(path), c.checkSent(path)); err != nil {
			return err
		}
	}
	if len(c.Task.Left) == 0 {
		return nil
	}
	sent := c.asSent(path)
	if i := slices.IndexFunc(c.Task.Left, func(left string) bool { return sent != "" && digest.Within(left, sent) }); i >= 0 {
		return stayedBehind(c.Task.Left[i])
	}
	return nil
}

// checkSent refuses a file that is named by the client's whole path, so that the worker's own is read, unless that is alike.
func (c *controller) checkSent(path string) error {
	if !filepath.IsAbs(path) {
		return nil
	}
	if sent := c.checksum(c.Root + path); sent == "" || sent == c.checksum(path) { // or it is the worker's alone, or in the copy
		return nil
	}
	return diag.Errorf(diag.Playbook, diag.Pos{}, "The worker has another %s than the one that it was sent, or none.", path).
		WithHint("Name it by a relative path, or from playbook_dir.")
}

// checksum returns nothing for what is no regular file, or cannot be read.
func (c *controller) checksum(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	version := fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano())
	if known, found := c.checksums.Load(version); found {
		return known.(string)
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	c.checksums.Store(version, string(sum.Sum(nil)))
	return string(sum.Sum(nil))
}

// checkFolder refuses a source that is not here as a whole. With links, it is those that count, and not where they lead.
func (c *controller) checkFolder(t *action.Task, links bool) error {
	path, err := t.Files.Find(t.Search, "files", value.Str(t.Args.At("src")))
	if _, missing := os.Stat(path); err != nil || missing != nil {
		return nil // the action says so
	}
	sent, here := c.asSent(path), absolute(path)
	if sent == "" {
		return filepath.WalkDir(c.Root+here, func(copied string, _ fs.DirEntry, _ error) error {
			return c.checkSent(strings.TrimPrefix(copied, c.Root))
		})
	}
	inside := func(other string) bool { return digest.Within(sent, other) || links && c.Root+other == here }
	if i := slices.IndexFunc(c.Task.Left, inside); i >= 0 {
		return stayedBehind(c.Task.Left[i])
	}
	if i := slices.IndexFunc(c.Task.AbsoluteLinks, inside); i >= 0 && links {
		return fmt.Errorf("%s is a link with an absolute path, which a worker's copy has as a relative one. Make it relative, or have the task follow links.", c.Task.AbsoluteLinks[i])
	}
	return nil
}

// guardFiles has the actions that take whole folders, or expand paths by themselves, look out for what is absent.
func (c *controller) guardFiles(options *engine.Options) {
	is := func(t *action.Task, name string, otherwise bool) bool {
		truth, given := value.Bool(t.Args.At(name))
		return truth || otherwise && (!given || t.Args.At(name) == nil)
	}
	expands := func(t *action.Task, name string) error { return t.Config.CheckExpansion(value.Str(t.Args.At(name))) }
	source := func(t *action.Task, remote, links bool) error {
		if remote || t.Args.At("src") == nil {
			return nil
		}
		return c.checkFolder(t, links)
	}
	for name, check := range map[string]func(*action.Task) error{
		"copy":         func(t *action.Task) error { return source(t, is(t, "remote_src", false), !is(t, "local_follow", true)) },
		"assemble":     func(t *action.Task) error { return source(t, is(t, "remote_src", true), false) },
		"fetch":        func(t *action.Task) error { return expands(t, "dest") },
		"include_vars": func(t *action.Task) error { return expands(t, "dir") },
		"synchronize": func(t *action.Task) error {
			return cmp.Or(c.checkRsync(t), source(t, t.Args.At("mode") == "pull" || t.Remote.Vars() != t.Templar, !is(t, "copy_links", false)))
		},
	} {
		if found := options.Actions.Find(name); found != nil {
			found.Run = before(found.Run, check)
		}
	}
}

// before returns an action's work, with something that comes first and may refuse it.
func before(do action.Func, first func(*action.Task) error) action.Func {
	return func(ctx context.Context, t *action.Task) (*wire.Result, error) {
		if err := first(t); err != nil {
			return nil, err
		}
		return do(ctx, t)
	}
}
