package compare

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
)

// Do runs a request in check mode with Ansible, which is given the arguments, and then with muster.
func Do(ctx context.Context, o *run.Operator, request run.Request, arguments []string, showSecrets bool) (*Report, error) {
	request.Purpose, request.Check, request.Diff = run.ToRehearse, true, true
	o.Display.VerboseToErr = true
	status := func(text string) {
		if o.HasStatusLine() {
			o.Display.SetStatus(text)
		}
	}
	defer status("")
	theirs := Ansible{
		Arguments: arguments, Env: os.Environ(), // before a plugin adds to it
		Progress: func(n int) { status(fmt.Sprintf("Ansible is running: %d results", n)) },
	}
	if o.Interactive() {
		theirs.Prompts = &Prompts{Ask: o.Ask}
	}
	// What muster refuses, it does before Ansible has touched a host.
	ours, err := rehearse(ctx, o, request, theirs.Prompts)
	if err != nil {
		return nil, err
	}
	files := ours.Project.Vars.Files
	both := Comparison{Secrets: &files.Secrets, ShowSecrets: showSecrets}
	if theirs.Prompts != nil {
		theirs.Prompts.Secrets = both.Secrets
	}
	theirs.Python, theirs.Vault, theirs.Secrets = ours.Project.Bridge.Interpreter(), files.Keyring.Secrets, both.Secrets
	theirs.Password, theirs.BecomePassword, _ = o.LoginPasswords(ctx, request.Login, "") // opening the run has fetched them
	if both.Dir, err = syscall.Getwd(); err == nil {                                     // without links, as Python has it
		status("Ansible is starting")
		both.Ansible, err = theirs.Run(ctx)
	}
	if err != nil {
		return nil, ours.Close(ctx, err)
	}
	status("muster is running")
	both.Muster = ours.follow(ctx, both.Ansible)
	report := both.Report()
	for report.WantsRepeat() && ctx.Err() == nil {
		status("muster is running again, to find what differs on every run")
		again, err := rehearse(ctx, o, request, theirs.Prompts)
		if err != nil {
			return nil, err
		}
		select { // so that the clock has moved
		case <-time.After(time.Until(both.Muster.Began.Add(both.Muster.Took + time.Second))):
		case <-ctx.Done():
		}
		both.Repeats = append(both.Repeats, again.follow(ctx, both.Ansible))
		report = both.Report()
	}
	return report, ctx.Err()
}

// rehearsal is a run of muster's that is ready to start.
type rehearsal struct {
	*run.Run
	watcher     *Watcher
	preparation time.Duration
}

func rehearse(ctx context.Context, o *run.Operator, request run.Request, prompts *Prompts) (*rehearsal, error) {
	began, r := time.Now(), &rehearsal{Run: run.New(o, request)}
	r.BeforeEngine = func(options *engine.Options) error {
		r.watcher = Watch(options, prompts, o.Warn)
		return nil
	}
	err := r.Open(ctx)
	if err == nil {
		err = r.Review()
	}
	if err != nil {
		return nil, r.Close(ctx, err)
	}
	r.preparation = time.Since(began)
	return r, nil
}

// follow makes the run that Ansible has made, and closes it.
func (r *rehearsal) follow(ctx context.Context, ansible *Run) *Run {
	r.watcher.Follow(ansible)
	err := r.Execute(ctx)
	if _, hostsFailed := errors.AsType[exit.Code](err); hostsFailed {
		err = nil
	}
	ended := r.watcher.End(err, r.preparation)
	_ = r.Close(ctx, nil) // a rehearsal has no record that could fail
	return ended
}
