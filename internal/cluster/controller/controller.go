package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/cluster/progress"
	"github.com/muster/muster/internal/cluster/relay"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/ipc"
)

// controller makes a job's run as its client would have. It implements [run.Cluster], [config.Worker] and [userfile.Guard].
type controller struct {
	*child
	custody
	// ctx outlasts a cancel, which has to reach the relays.
	ctx      context.Context
	router   *relay.Router
	zones    zones
	operator *run.Operator
	// described is true once a run has the id that the client knows. A second pass gets another.
	described        bool
	links, questions atomic.Int32
	// plans is the folder of a service's plan.
	plans string
	// checksums spares each host the reading of a file that is named by its whole path.
	checksums sync.Map
	passwords newPasswords
	// result is that of the last run.
	result *runresult.RunResult

	reporting sync.Mutex
	reports   *json.Encoder
}

// Control is the process of a controller.
func Control(ctx context.Context, o *run.Operator) error {
	started, err := start()
	if err != nil {
		return err
	}
	c := &controller{child: started, ctx: context.WithoutCancel(ctx), reports: json.NewEncoder(os.NewFile(ReportsFD, "the worker's pipe"))}
	c.router = &relay.Router{Network: c, Place: c.place, Zone: c.zones.of, Starting: c.starting, Patience: c.Patience}
	c.log, c.busy, c.operator = progress.NewLog(c.ctx, c.topic, c.Number), map[string]bool{}, o
	if c.earlier, err = progress.Close(c.ctx, c.topic, c.Number-1); err != nil {
		return err
	}
	o.Cluster, o.AsAnsible, o.Display.Verbosity = c, c.Task.AsAnsible, c.Task.Verbosity
	o.Far = &terminal.Far{Looks: c.Task.Looks, Ask: c.ask}
	interrupt.On(ipc.StopSignal, o.StopAfterBatch)
	go func() {
		if c.topic.Await(ctx, job.Stop, new(bool)) == nil {
			o.StopAfterBatch()
		}
	}()
	if c.Task.Order != nil {
		err = c.serve(ctx, o)
	} else if err = c.do(ctx, o); ctx.Err() != nil {
		err = exit.With(exit.Interrupted, errors.New("User interrupted execution"))
	}
	c.dropPasswords()
	code := o.Finish(err)
	if c.result != nil || !c.TakesOver() { // or else it has not come to the run, which still has to be accounted for
		c.note(progress.Entry{Closing: true})
		c.report(Report{Ending: &job.Ending{Code: code, Result: c.result}})
	}
	return nil
}

func (c *controller) do(ctx context.Context, o *run.Operator) error {
	request, err := c.Task.Restored()
	if err != nil {
		return err
	}
	if err := o.Configure(""); err != nil {
		return err
	}
	here := func(path string) string {
		if filepath.IsAbs(path) {
			return c.Root + path
		}
		return path
	}
	if job.EachPath(&request, here); request.Adhoc != nil {
		request.Adhoc.Tree = here(request.Adhoc.Tree)
	}
	if key := &request.Connection.PrivateKeyFile; *key != "" && exists(here(*key)) {
		*key = here(*key)
	}
	if c.TakesOver() {
		o.Warn(diag.Warning{Msg: fmt.Sprintf("The worker that controlled the run was lost. Another goes on with the hosts that had not started: %s.", console.Listed(c.earlier.Waiting()))})
	}
	request.ResultPath = "" // the client writes it, whatever becomes of this process
	return run.New(o, request).Do(ctx)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c *controller) report(r Report) {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	_ = c.reports.Encode(r) // without its worker, the process is about to end
}

func (c *controller) ask(ctx context.Context, prompt string, echo bool) (string, error) {
	if !c.Task.Attended {
		return "", io.EOF
	}
	q, reply := &job.Question{Number: int(c.questions.Add(1)), Prompt: prompt, Echo: echo}, job.Reply{}
	c.report(Report{Question: q})
	if err := c.topic.Await(ctx, job.Answer(c.Number, q.Number), &reply); err != nil {
		return "", err
	} else if reply.EOF {
		return "", io.EOF
	}
	return string(reply.Line), nil
}

func (c *controller) ConfigFile() string {
	if c.Task.ConfigFile == "" {
		return ""
	}
	return c.Root + c.Task.ConfigFile
}

func (c *controller) Configured(o *run.Operator) {
	os.Unsetenv(RecordVariable) //nolint:forbidigo // this process has one run, whose tasks are not to see the password
	o.Config.SetEnv(RecordVariable, "", false)
	o.Config.Worker = c
}

func (c *controller) Describe(start *record.Start) {
	if !c.described {
		start.ID, start.Controller, c.described = c.Run, c.Number, true
	}
	r := &start.Request
	r.Origin, r.Dir, r.Limit = c.Task.Origin, c.Task.Dir, strings.ReplaceAll(r.Limit, c.Root, "")
	for _, paths := range []*[]string{&r.Playbooks, &r.Inventories} {
		*paths = slices.Clone(*paths)
		for i, path := range *paths {
			(*paths)[i] = strings.TrimPrefix(path, c.Root)
		}
	}
}

func (c *controller) FilesRoot() string { return c.Root }

func (c *controller) OpenFleet(options connection.Options) fleet.Fleet { return c.router.Open(options) }
