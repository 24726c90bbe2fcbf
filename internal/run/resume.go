package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/secret/mask"
)

// Resume returns the request that finishes an earlier run, and says what it will do. Given holds what the operator has
// added: flags, which take the place of that run's, more variables, and a limit on its hosts. The request is nil where
// nothing is left to do.
func Resume(ctx context.Context, o *Operator, store *record.Store, earlier *record.Info, given Request) (*Request, error) {
	if cameToNothing(earlier) {
		if resumed, err := store.Get(earlier.Request.Resumes); err == nil {
			earlier = resumed
		} else if !errors.Is(err, record.ErrNotFound) {
			return nil, err
		}
	}
	if err := resumable(store, earlier); err != nil {
		return nil, err
	}
	was := earlier.Request
	if len(earlier.Result.Unfinished) == 0 && !neverChoseHosts(earlier) {
		o.Display.Print("", fmt.Sprintf("The run %s of %s left nothing unfinished.", earlier.ID, was.Subject()))
		return nil, nil
	}
	if neverChoseHosts(earlier) && given.Limit != "" && given.Limit != was.Limit {
		return nil, exit.With(exit.Options, diag.Errorf("", diag.Pos{}, "The run %s ended before it had chosen its hosts, so --limit cannot pick among them.", earlier.ID).
			WithHint("Resume all of it, or run the playbook again with that limit."))
	}
	if was.Config != "" && was.Config != o.Config.File {
		if err := o.Configure(was.Config); err != nil {
			return nil, err
		}
	}
	request, err := sameOptions(was, &given)
	if err != nil {
		return nil, err
	}
	request.Resumes, request.ResultPath = earlier, given.ResultPath
	// A file of hosts may have been rewritten, and the unfinished ones are all within it.
	if request.Limit = given.Limit; given.Limit == "" && (!strings.Contains(was.Limit, "@") || neverChoseHosts(earlier)) {
		request.Limit = was.Limit
	}
	files, err := store.Files(earlier)
	if err != nil {
		return nil, err
	}
	o.Display.Print("", strings.Join(slices.Concat(intentions(earlier, given.Limit), changesSince(was, files)), "\n"))
	return request, restoreVariables(ctx, o, was, "muster resume "+earlier.ID, given.ExtraVars, &request.Inputs)
}

// neverChoseHosts reports whether a run ended before it knew its hosts, so that all of it is still to do.
func neverChoseHosts(run *record.Info) bool { return !run.Launched && len(run.Result.Unfinished) == 0 }

// cameToNothing reports whether a run is a resume that ended before any task, as at a wrong vault password. The run
// that it was to finish stands as it was, with variables that this one may not have come to read.
func cameToNothing(run *record.Info) bool {
	return run.Request.Resumes != "" && run.Ending != nil && !run.Launched
}

func resumable(store *record.Store, run *record.Info) error {
	refuse := func(hint, format string, args ...any) error {
		return diag.Errorf("", diag.Pos{}, "The run "+run.ID+" "+format, args...).WithHint(hint)
	}
	switch was := run.Request; {
	case run.Result == nil:
		return refuse("'muster runs stop' ends it after its current batch.", "is still going.")
	case was.Undoes != "":
		return refuse("'muster undo "+was.Undoes+"' takes up what it left.", "was an undo.")
	case was.Planned:
		return refuse("Make a new plan, which has only what is left to do.", "applied a plan, to which a resumed run would not be kept.")
	case was.Command == "adhoc":
		return refuse("'muster runs retry "+run.ID+"' prints a limit of its unfinished hosts.", "was an ad-hoc command.")
	case was.Command != "playbook" && was.Command != "service":
		return refuse("", "was one of 'muster %s', which cannot be resumed.", was.Command)
	case was.Options == nil:
		return refuse("'muster runs retry "+run.ID+"' prints a limit of its hosts that did not succeed.", "was recorded by an earlier release, which kept no options or variables.")
	case !was.InFolder("."):
		return refuse("Resume it there.", "was started in %s.", was.Dir)
	}
	later, err := store.Latest(func(other *record.Info) bool { return other.Request.Resumes == run.ID && !cameToNothing(other) })
	if err == nil {
		return refuse("'muster resume "+later.ID+"' takes up what that left.", "has been resumed already, by the run %s.", later.ID)
	} else if !errors.Is(err, record.ErrNotFound) {
		return err
	}
	undone, err := finishedAndUndone(store, run)
	if len(undone) > 0 {
		return refuse("Run the playbook again.", "has been taken back on %s, which a resume would leave out.", console.Listed(undone))
	}
	return err
}

// finishedAndUndone returns the hosts that a run, or one that it resumed, had finished before an undo took that back.
func finishedAndUndone(store *record.Store, run *record.Info) (hosts []string, err error) {
	all, err := store.List(-1)
	if err != nil {
		return nil, err
	}
	chain, unfinished, reversed := map[string]bool{run.ID: true}, map[string]bool{}, map[string]bool{}
	for _, u := range run.Result.Unfinished {
		unfinished[u.Host] = true
	}
	var standing []*record.Info
	for _, other := range all { // the newest first
		switch was := other.Request; {
		case chain[other.ID] && was.Resumes != "":
			chain[was.Resumes] = true
		case was.Undoes != "" && other.Launched && !was.Check && !reversed[other.ID]:
			reversed[was.Undoes], standing = true, append(standing, other)
		}
	}
	for _, undo := range standing {
		if !chain[undo.Request.Undoes] {
			continue
		}
		if undo, err = store.Get(undo.ID); err != nil {
			return nil, err
		}
		hosts = append(hosts, slices.DeleteFunc(undo.Targets, func(host string) bool { return unfinished[host] })...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

// sameOptions returns a recorded request without its limit and variables, under the flags that are given now.
func sameOptions(was record.Request, given *Request) (*Request, error) {
	var options keptOptions
	if err := json.Unmarshal(was.Options, &options); err != nil {
		return nil, err
	}
	// A new source of a password takes the place of all the old ones.
	if v := given.Vault; v.Ask || len(v.IDs)+len(v.Files) > 0 {
		options.VaultIDs, options.VaultFiles, options.AskVault = nil, nil, false
	}
	options.AskPass, options.AskBecomePass = options.AskPass && given.Login.File == "", options.AskBecomePass && given.Login.BecomeFile == ""
	added, _ := json.Marshal(optionsOf(given)) // it holds only text and numbers
	if err := json.Unmarshal(added, &options); err != nil {
		return nil, err
	}
	for flag, text := range map[string]string{"--ssh-common-args": options.SSHCommonArgs, "--ssh-extra-args": options.SSHExtraArgs} {
		if strings.Contains(text, mask.Mark) {
			return nil, exit.Optionsf("The old %s may have held a secret, and was not kept. Give it again.", flag)
		}
	}
	r := options.request()
	r.Playbooks, r.Inventories, r.Tags, r.SkipTags, r.Check = was.Playbooks, was.Inventories, was.Tags, was.SkipTags, was.Check
	if len(given.Inventories) > 0 {
		r.Inventories = given.Inventories
	}
	return &r, nil
}

func intentions(run *record.Info, limit string) []string {
	lines := []string{
		fmt.Sprintf("Resuming the run %s of %s, which %s started at %s.", run.ID, run.Request.Subject(), run.Request.User, run.Started.Local().Format(time.DateTime)),
		"  with: " + strings.Join(run.Request.Flags(), " "),
	}
	if neverChoseHosts(run) {
		return append(lines, "It ended before it had chosen its hosts, so all of it is run.")
	}
	lines = append(lines, console.UnfinishedLines(run.Result.Unfinished)...)
	if limit != "" {
		return append(lines, "Those within the limit "+limit+" take their plays from the start. The others stay unfinished.")
	}
	return append(lines, "These hosts take their plays from the start.")
}

// changesSince says what is no longer as it was for a run.
func changesSince(was record.Request, files map[string]string) (lines []string) {
	if now, _ := await(askGit(filepath.Dir(was.Playbooks[0])), gitTimeout); now.id != was.Commit && now.id != "" && was.Commit != "" {
		lines = append(lines, fmt.Sprintf("  the commit was %.12s, and is %.12s", was.Commit, now.id))
	} else if now.dirty && !was.Dirty && was.Commit != "" {
		lines = append(lines, "  the repository now has changes that are not committed")
	}
	var changed []string
	for path, stamp := range files {
		if filestamp.Text(path) != stamp {
			changed = append(changed, strings.TrimPrefix(path, was.Dir+"/"))
		}
	}
	if slices.Sort(changed); len(changed) > 0 {
		lines = append(lines, "  written or removed: "+console.Listed(slices.Compact(changed)))
	}
	if now := settingsInEnvironment(); !slices.Equal(now, was.Environment) {
		lines = append(lines, fmt.Sprintf("  the environment set [%s], and sets [%s]", strings.Join(was.Environment, " "), strings.Join(now, " ")))
	}
	if len(lines) == 0 {
		return []string{"No file that it used has changed since."}
	}
	return append([]string{"The project has changed since:"}, lines...)
}

// earlierRun is the key, in the ledger, of whatever an earlier run left to a host that this one has not taken up.
const earlierRun = ""

// inherit enters what an earlier run left, so that it is not lost even if this one ends at once.
func (c *recording) inherit(left []runresult.Unfinished) {
	var hosts []string
	for _, u := range left {
		hosts = append(hosts, u.Host)
		byPlay := map[string][]runresult.Owed{}
		for _, owed := range u.Owed {
			byPlay[owed.Play] = append(byPlay[owed.Play], owed)
		}
		for play, owed := range byPlay {
			c.tracker.Add(unfinished.Entry{Kind: unfinished.Owes, Play: play, Hosts: []string{u.Host}, Owed: owed})
		}
	}
	if len(hosts) > 0 {
		c.tracker.Add(unfinished.Entry{Kind: unfinished.Expected, Play: earlierRun, Hosts: hosts})
	}
}

// confineToUnfinished keeps the plays to the hosts that the earlier run left, and to those that add_host goes on to make.
func (r *Run) confineToUnfinished(options *engine.Options) error {
	earlier, inv := r.request.Resumes, options.Vars.Inventory
	for _, v := range r.request.Variables.Entries() {
		if v.Origin != nil && v.Origin.Secret {
			options.Files.Secrets.AddValue(v.Value)
		}
	}
	if neverChoseHosts(earlier) {
		return nil
	}
	finished, local := map[string]bool{}, false
	for _, host := range inv.Hosts() {
		finished[host.Name] = true
	}
	var gone []string
	options.Owed = map[string][]runresult.Owed{}
	for _, u := range earlier.Result.Unfinished {
		if !finished[u.Host] && !inventory.IsLocalName(u.Host) {
			gone = append(gone, u.Host)
		}
		local, finished[u.Host], options.Owed[u.Host] = local || inventory.IsLocalName(u.Host), false, u.Owed
	}
	if len(gone) > 0 && (r.request.Limit == "" || r.request.Limit == earlier.Request.Limit) {
		return diag.Errorf(diag.Selection, diag.Pos{}, "The inventory does not have %s: a play added such a host, or it has been removed.", console.Listed(gone)).
			WithHint("Run the playbook again, or resume the other hosts with --limit.")
	}
	inv.Exclude(func(h *inventory.Host) bool { return finished[h.Name] || h.Implicit && !local })
	return nil
}

// reviewResumed refuses playbooks that can no longer give a host what it is owed, or would take a default for a typed answer.
func (r *Run) reviewResumed() error {
	earlier, m, has := r.request.Resumes, r.Project.Vars, map[string]bool{}
	for play, key := range r.Engine.PlayKeys(r.Playbooks) {
		has[key] = true
		for _, prompt := range play.Prompts {
			if earlier.Request.Interactive && !r.operator.Interactive() && !m.Extra().Has(prompt.Name) {
				return exit.Optionsf("The old value of %s, which is typed at a prompt, is not known. Resume at a terminal, or give it with -e.", prompt.Name)
			}
		}
	}
	for _, u := range earlier.Result.Unfinished {
		for _, owed := range u.Owed {
			if !has[owed.Play] {
				return diag.Errorf(diag.Playbook, diag.Pos{}, "%s is owed the handler '%s' of the play '%s', and there is no longer a play of that name.", u.Host, owed.Handler, owed.Play).
					WithHint("Give the play its name back until the run is finished.")
			}
		}
	}
	if !neverChoseHosts(earlier) {
		taken := inventory.Names(m.Inventory.Foresee([]string{inventory.All, "localhost"}))
		if slices.ContainsFunc(taken, inventory.IsLocalName) {
			taken = append(taken, "localhost", "127.0.0.1", "::1")
		}
		if err := r.refuseUnplayed(taken); err != nil {
			return err
		}
		r.recording.tracker.Add(unfinished.Entry{Kind: unfinished.Finished, Play: earlierRun, Hosts: taken})
	}
	return nil
}

// refuseUnplayed finds, among some hosts, the unfinished ones that no play selects any more. They would pass for finished.
func (r *Run) refuseUnplayed(hosts []string) error {
	unplayed := map[string]bool{}
	for _, host := range hosts {
		unplayed[host] = !inventory.IsLocalName(host)
	}
	for play := range r.Engine.PlayKeys(r.Playbooks) {
		for _, host := range possibleHosts(r.Project.Vars, play) {
			unplayed[host] = false
		}
	}
	var left []string
	for _, u := range r.request.Resumes.Result.Unfinished {
		if unplayed[u.Host] {
			left = append(left, u.Host)
		}
	}
	if len(left) == 0 {
		return nil
	}
	return diag.Errorf(diag.Selection, diag.Pos{}, "No play selects %s any more: the groups, or the plays' hosts, are not as they were.", console.Listed(left)).
		WithHint("Put that right, or resume the other hosts with --limit.")
}
