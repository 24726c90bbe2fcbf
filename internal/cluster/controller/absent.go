package controller

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/digest"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/wire"
)

// What the client has and this worker does not is an error for whatever reads it, and never another value.

// checkVariable is [config.Config.Elsewhere].
func (c *controller) checkVariable(name string) error {
	state := "is not set where this run was asked for, but is on its worker"
	if clientHas, unshared := c.Unshared[name]; !unshared {
		return nil
	} else if clientHas {
		state = "is set where this run was asked for, and its worker does not have that value"
	}
	return fmt.Errorf("The environment variable '%s' %s. MUSTER_CLUSTER_ENV=%[1]s takes the client's, and MUSTER_CLUSTER_WORKER_ENV=%[1]s the worker's.", name, state)
}

// checkPassword is [config.Config.MakesPassword].
func (c *controller) checkPassword(path string) error {
	switch {
	case !digest.Within(c.Root, absolute(path)):
		return fmt.Errorf("%s has no password, and one that is made outside the project would stay on this worker. Name the file by a path in the project.", path)
	case c.Task.Schedule != "": // whose runs all start from the same files
		return fmt.Errorf("%s has no password, and each run of this schedule would make another. Run the playbook once, and then make the schedule again.", path)
	}
	c.writingHere()
	return nil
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

// checkPath is [userfile.Loader.Vet].
func (c *controller) checkPath(path string) error {
	if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") {
		if err := c.operator.Config.CheckExpansion(path); err != nil {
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

// checkFolder refuses a source that is not here as a whole. With links, it is those that count, and not where they lead.
func (c *controller) checkFolder(t *action.Task, links bool) error {
	path, err := t.Files.Find(t.Search, "files", value.Str(t.Args.At("src")))
	if _, missing := os.Stat(path); err != nil || missing != nil {
		return nil // the action says so
	}
	sent, here := c.asSent(path), absolute(path)
	if sent == "" {
		return nil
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
