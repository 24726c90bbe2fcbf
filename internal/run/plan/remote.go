package plan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/diff"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// plannedRemote is a task's machine while a plan is made: nothing gets through that would act on it.
type plannedRemote struct {
	action.Remote
	step   *planned
	task   *action.Task
	called bool
}

func (r *plannedRemote) machine() (*machine, reader, error) {
	settings, err := r.Settings()
	if err != nil {
		return nil, reader{}, err
	}
	if settings.Connection == connection.Local && r.step.Opens != "" {
		r.step.Opens = AllHosts // any host's task may read the controller's files
	}
	return r.step.planner.machineOf(settings), readerOf(r.step.Host, settings), nil
}

// leave returns the error of an item that is known only when applied, after which its machine is not known.
func (r *plannedRemote) leave(why string) error {
	if act := r.step.act; !act.Waits && !act.Local {
		if r.step.Opens = cmp.Or(r.step.Opens, ItsHost); act.WritesHere {
			r.step.Opens = AllHosts
		}
		if m, by, err := r.machine(); err == nil {
			m.doubt(by, "/", "it comes after "+r.step.name())
		}
	}
	return value.Unknown(why)
}

// contain marks as unknown just the one file whose content could not be worked out, and reports whether it could.
func (r *plannedRemote) contain(ctx context.Context, dest, why string) bool {
	result, err := r.Call(ctx, &wire.Call{Module: "stat", Args: value.DictOf("path", dest, "get_checksum", false, "get_mime", false)})
	m, by, unresolved := r.machine()
	if cmp.Or(err, unresolved) != nil || result.Values.Dict("stat").At("islnk") == true || r.step.task.Keywords[playbook.Loop] != nil {
		return false
	}
	m.doubt(by, dest, "an earlier task writes "+dest+", and "+why)
	return true
}

func (r *plannedRemote) Raw(context.Context, string, io.Reader) (connection.Output, error) {
	return connection.Output{}, r.leave("it runs a command")
}

func (r *plannedRemote) Call(ctx context.Context, call *wire.Call) (*wire.Result, error) {
	if r.called = true; !isNative(call) {
		return nil, r.leave("it runs a module that is not native")
	}
	call.Plan = &wire.Plan{}
	result, err := r.Remote.Call(ctx, call)
	if why := r.mayGainRights(result, err); why != "" {
		return nil, r.leave(why)
	} else if err != nil {
		return result, err
	}
	s, forecast := r.step, cmp.Or(result.Forecast, &wire.Forecast{})
	r.noteFiles(call, forecast)
	if forecast.Resend {
		return nil, errors.New("The helper was replaced again and again while this task was planned.")
	} else if forecast.Unknown != "" {
		return nil, r.leave(forecast.Unknown)
	}
	s.doubt, s.valuesDoubt = cmp.Or(s.doubt, forecast.Doubt), s.valuesDoubt || forecast.ValuesUnknown
	if s.Digests = append(s.Digests, forecast.Digests...); len(forecast.Digests) > 0 {
		r.show(call, result, forecast)
	}
	if forecast.SawPending || len(forecast.Pending) > 0 {
		blur(result.Values, ofNewFiles, " of a file that is still to be made")
	}
	if found, ok := result.Values.At("files").(*value.List); ok && forecast.SawPending && len(found.Items) > 1 {
		result.Values.Set("files", &value.Failure{Err: value.Unknown("it depends on the order of files that are still to be made")})
	}
	if facts := result.Values.Dict("ansible_facts"); facts != nil {
		blur(facts, changingFacts, ", which differs on every run")
	}
	return result, nil
}

// mayGainRights says why a call that failed might not, once the earlier tasks have made their accounts and rules for sudo.
func (r *plannedRemote) mayGainRights(result *wire.Result, failure error) string {
	if failure == nil && result.Values.At("failed") != true {
		return ""
	}
	m, by, err := r.machine()
	switch {
	case err != nil:
	case failure != nil && diag.Locate(failure, "", diag.Pos{}).Stage == diag.Become && !m.isUntouched():
		return "it becomes " + by.account + ", which earlier tasks have yet to make possible"
	case failure == nil && by.account != "root" && m.hasAccountsPending():
		return "it fails with the rights that its account has now, which earlier tasks may change"
	}
	return ""
}

// noteFiles notes the files that a call names or writes.
func (r *plannedRemote) noteFiles(call *wire.Call, forecast *wire.Forecast) {
	m, _, err := r.machine()
	if err != nil {
		return
	}
	var files []file
	for _, name := range []string{"dest", "path"} {
		if named, _ := call.Args.At(name).(string); path.IsAbs(named) {
			files = append(files, file{m, path.Clean(named)})
		}
	}
	for _, change := range forecast.Pending {
		if change.Kind == wire.Made {
			files = append(files, file{m, change.Path})
		}
	}
	if r.step.files = append(r.step.files, files...); !call.Diff {
		r.step.planner.keepQuiet(files)
	}
}

// show adds a call's changes and its diff to the step.
func (r *plannedRemote) show(call *wire.Call, result *wire.Result, forecast *wire.Forecast) {
	o := &r.step.shown
	subject := ""
	for _, name := range []string{"dest", "path", "name"} {
		if text, ok := call.Args.At(name).(string); ok && subject == "" {
			subject = text + ": "
		}
	}
	// Where one change names the subject, as with packages, the others name theirs too.
	named := slices.ContainsFunc(result.Changes, func(c taskresult.Change) bool { return c.What+": " == subject })
	for _, change := range result.Changes {
		if text := change.String(); named || strings.HasPrefix(text, "/") || strings.HasPrefix(text, strings.TrimSuffix(subject, ": ")) {
			o.Changes = append(o.Changes, text)
		} else {
			o.Changes = append(o.Changes, subject+text)
		}
	}
	if len(result.Changes) == 0 {
		o.Changes = append(o.Changes, forecast.Quiet...)
	}
	if private := forecast.Private && !r.step.planner.privateDiffs; private && result.Values.Has("diff") {
		o.Diff += privateContent
	} else if call.Diff {
		for _, entry := range value.Items(result.Values.At("diff")) {
			if d, ok := entry.(*value.Dict); ok && d.Dict("before") == nil {
				o.Diff += diff.Unified(r.step.planner.secrets.Masker(true).Value(d).(*value.Dict), 3)
			}
		}
	}
}

// The keys whose values a plan cannot know.
var (
	ofNewFiles    = []string{"inode", "dev", "atime", "mtime", "ctime", "nlink", "blocks", "block_size", "disk_usage_bytes", "version"}
	changingFacts = []string{
		"ansible_date_time", "ansible_uptime_seconds", "ansible_loadavg", "ansible_memfree_mb", "ansible_swapfree_mb", "free", "used", "cached",
		"size_available", "block_available", "block_used", "inode_available", "inode_used", "SSH_CLIENT", "SSH_CONNECTION", "XDG_SESSION_ID",
	}
)

// blur makes the values under some keys unknown, at any depth, and so too the ids that stand in for those of new accounts.
func blur(v any, keys []string, what string) {
	switch v := v.(type) {
	case *value.List:
		for _, item := range v.Items {
			blur(item, keys, what)
		}
	case *value.Dict:
		for name, inner := range v.All() {
			id, _ := inner.(int64)
			switch {
			case slices.Contains(keys, name), name == "size" && (v.At("isdir") == true || v.At("state") == "directory"):
				v.Set(name, &value.Failure{Err: value.Unknown("it depends on " + name + what)})
			case id >= wire.FirstUnknownID && (name == "uid" || name == "gid" || name == "group"):
				v.Set(name, &value.Failure{Err: value.Unknown("it depends on the id of a new account")})
			default:
				blur(inner, keys, what)
			}
		}
	}
}
