package module

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Result is what a task has to say so far.
type Result struct {
	values   *value.Dict
	warnings []string
	secrets  []string
	changes  []taskresult.Change
	diff     []*value.Dict
	evidence taskresult.Evidence
	skip     taskresult.SkipCause
}

func newResult(secrets []string) *Result {
	return &Result{values: value.DictOf("changed", false), secrets: secrets, evidence: taskresult.Claimed}
}

// Return sets return values, as alternating keys and values. They are kept even if the task then fails.
func (r *Result) Return(pairs ...any) { r.values.Update(value.DictOf(pairs...)) }

// Warnf adds a warning to the result.
func (r *Result) Warnf(format string, args ...any) { r.warn(fmt.Sprintf(format, args...)) }

func (r *Result) warn(msg string) {
	if !slices.Contains(r.warnings, msg) {
		r.warnings = append(r.warnings, msg)
	}
}

// Hide masks a secret that is not a whole argument, such as the password in a URL, throughout the result.
func (r *Result) Hide(secret string) {
	if secret != "" {
		r.secrets = append(r.secrets, secret)
		slices.SortStableFunc(r.secrets, func(a, b string) int { return len(b) - len(a) }) // or the rest of a longer one would show
	}
}

// Mask returns text with the call's secrets hidden. Only the names of top-level return values need this by hand.
func (r *Result) Mask(text string) string { return param.MaskText(text, r.secrets) }

// ReturnFile adds the return values that describe a path, if it exists: uid, gid, owner, group, mode, state, size.
func (t *Task) ReturnFile(path string) {
	inode, _ := t.Host.Lstat(path)
	if inode == nil || inode.IsLink() && !inspect.Exists(t.Host, path) {
		return
	}
	t.Return("uid", inode.Uid, "gid", inode.Gid, "owner", inspect.UserName(t.Host, int64(inode.Uid)), "group", inspect.GroupName(t.Host, int64(inode.Gid)),
		"mode", fileattr.Octal(inode.Perm()), "state", inode.State(), "size", inode.Size)
	if label := fileattr.SELinuxContext(t.Host, path); label != "" {
		t.Return("secontext", label)
	}
}

// maxChanges bounds the reasons that one result gives, since a task may change a whole tree.
const maxChanges = 100

func (t *Task) result(err error) *wire.Result {
	result := &wire.Result{Values: t.values, Changes: t.changes, Evidence: t.evidence, Skip: t.skip, Acted: t.executor.Acted}
	if err != nil {
		if failure, ok := errors.AsType[*fail.Error](err); ok {
			t.values.Update(failure.Values)
			if path, ok := cmp.Or(failure.Values.At("path"), failure.Values.At("dest")).(string); ok {
				t.ReturnFile(path)
			}
		}
		if t.values.Has(process.OutputDropped) {
			t.values.Delete("stdout")
			t.values.Delete("stderr")
		}
		located := diag.Locate(err, diag.Execution, diag.Pos{})
		msg := err.Error()
		if located.Hint != "" {
			msg = diag.Join(msg, located.Hint, ". ")
		}
		t.Return("failed", true, "msg", msg)
		result.Stage = located.Stage
	}
	switch {
	case t.values.Has("diff") || len(t.diff) == 0:
	case len(t.diff) == 1:
		t.Return("diff", t.diff[0])
	default:
		t.Return("diff", t.diff)
	}
	if more := len(t.changes) - maxChanges; more > 0 {
		result.Changes = append(t.changes[:maxChanges], taskresult.Change{What: fmt.Sprintf("and %d more", more)})
	}
	if len(t.warnings) > 0 {
		t.Return("warnings", t.warnings)
	}
	if len(t.secrets) > 0 {
		t.mask(result)
	}
	return result
}

// mask leaves the top-level keys alone: they are the module's own words, and the engine goes by them.
func (t *Task) mask(result *wire.Result) {
	for name, v := range result.Values.All() {
		result.Values.Set(name, param.Mask(v, t.secrets))
	}
	for i, c := range result.Changes {
		result.Changes[i] = taskresult.Change{What: t.Mask(c.What), Before: t.Mask(c.Before), After: t.Mask(c.After)}
	}
}
