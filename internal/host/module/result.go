package module

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Failure is an error with return values. Any other error fails a task too, with its text as the message.
type Failure struct {
	err    error
	values *value.Dict
}

// Failf makes a [Failure]. Its message is shown to the user as it is, so it is worded as a sentence.
func Failf(format string, args ...any) *Failure {
	return &Failure{err: fmt.Errorf(format, args...), values: &value.Dict{}}
}

// With adds return values, as alternating keys and values, and returns f. A path or dest among them is described
// as by [Reader.ReturnFile].
func (f *Failure) With(pairs ...any) *Failure {
	f.values.Update(value.DictOf(pairs...))
	return f
}

func (f *Failure) Error() string { return f.err.Error() }
func (f *Failure) Unwrap() error { return f.err }

// Cause strips an error of the operation and path that package os adds.
func Cause(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

// Strerror words a system error as the C library does, since playbooks look for those words.
func Strerror(err error) string {
	text := Cause(err).Error()
	return strings.ToUpper(text[:1]) + text[1:]
}

// Return sets return values, as alternating keys and values. They are kept even if the task then fails.
func (r *Reader) Return(pairs ...any) { r.values.Update(value.DictOf(pairs...)) }

// Warnf adds a warning to the result.
func (r *Reader) Warnf(format string, args ...any) {
	if msg := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, msg) {
		r.warnings = append(r.warnings, msg)
	}
}

func (r *Reader) warn(w diag.Warning) { r.Warnf("%s", w.Msg) }

// Hide masks a secret that is not a whole argument, such as the password in a URL, throughout the result.
func (r *Reader) Hide(secret string) {
	if secret != "" {
		r.secrets = append(r.secrets, secret)
		slices.SortStableFunc(r.secrets, func(a, b string) int { return len(b) - len(a) }) // or the rest of a longer one would show
	}
}

// Mask returns text with the call's secrets hidden. Only the names of top-level return values need this by hand.
func (r *Reader) Mask(text string) string { return param.MaskText(text, r.secrets) }

// Changed records that a procedure changed something, or in check mode that it would.
func (h *Host) Changed(why taskresult.Change) {
	h.Return("changed", true)
	h.changes = append(h.changes, why)
}

// Verified records that a procedure did compare the host's state with what was declared.
func (h *Host) Verified() { h.evidence = taskresult.Verified }

// Skip ends a procedure that check mode cannot foresee.
func (h *Host) Skip(msg string) {
	h.Return("skipped", true, "msg", msg)
	h.evidence, h.skip = taskresult.None, taskresult.ByCheckMode
}

// maxChanges bounds the reasons that one result gives, since a task may change a whole tree.
const maxChanges = 100

func (h *Host) result(err error) *wire.Result {
	result := &wire.Result{Values: h.values, Changes: h.changes, Evidence: h.evidence, Skip: h.skip}
	if err != nil {
		if failure, ok := errors.AsType[*Failure](err); ok {
			h.values.Update(failure.values)
			if path, ok := cmp.Or(failure.values.At("path"), failure.values.At("dest")).(string); ok {
				h.ReturnFile(path)
			}
		}
		if h.values.Has(OutputDropped) {
			h.values.Delete("stdout")
			h.values.Delete("stderr")
		}
		located := diag.Locate(err, diag.Execution, diag.Pos{})
		msg := err.Error()
		if located.Hint != "" {
			msg += " " + located.Hint
		}
		h.Return("failed", true, "msg", msg)
		result.Stage = located.Stage
	}
	switch {
	case h.values.Has("diff") || len(h.diff) == 0:
	case len(h.diff) == 1:
		h.Return("diff", h.diff[0])
	default:
		h.Return("diff", h.diff)
	}
	if more := len(h.changes) - maxChanges; more > 0 {
		result.Changes = append(h.changes[:maxChanges], taskresult.Change{What: fmt.Sprintf("and %d more", more)})
	}
	if len(h.warnings) > 0 {
		h.Return("warnings", h.warnings)
	}
	if len(h.secrets) > 0 {
		h.mask(result)
	}
	return result
}

// mask leaves the top-level keys alone: they are the module's own words, and the engine goes by them.
func (h *Host) mask(result *wire.Result) {
	for name, v := range result.Values.All() {
		result.Values.Set(name, param.Mask(v, h.secrets))
	}
	for i, c := range result.Changes {
		result.Changes[i] = taskresult.Change{What: h.Mask(c.What), Before: h.Mask(c.Before), After: h.Mask(c.After)}
	}
}
