package cli

import (
	"context"
	"io"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/server/subprocess"
	"github.com/muster/muster/service"
)

// childProgram is the playbook command as a [subprocess.Program].
type childProgram struct{ *app }

// serveParent is the whole life of a process that package service started.
func (a *app) serveParent(ctx context.Context) exitCode {
	defer a.release()
	return a.conclude(subprocess.Main(ctx, childProgram{a}))
}

func (p childProgram) Configure(warn diag.Warner) (*config.Config, error) {
	p.alsoWarn, p.display.Out = warn, io.Discard
	err := p.configure()
	return p.cfg, err
}

func (p childProgram) Open(ctx context.Context, request *service.Request, variables *value.Dict, connecting bool) (*engine.Options, error) {
	f := runFlags{
		projectFlags: projectFlags{inventories: request.Inventory, given: []*value.Dict{variables}},
		check:        request.Check,
	}
	options, err := p.runOptions(ctx, &f, []string{request.Playbook}, connecting)
	if err != nil {
		return nil, err
	}
	options.Ask = nil
	options.Tags = commaSeparated(slices.Concat(config.TagsRun.In(p.cfg), request.Tags))
	options.SkipTags = commaSeparated(slices.Concat(config.TagsSkip.In(p.cfg), request.SkipTags))
	if connecting {
		options.Sink, err = p.sinks("default", true, options) // nobody sees the console, but log_path keeps it
	}
	return options, err
}

func (p childProgram) ExitCode(summary engine.Summary, err error) int {
	if err == nil {
		err = verdict(summary)
	}
	return int(p.finish(err))
}
