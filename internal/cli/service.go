package cli

import (
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/server/httpapi"
	"github.com/muster/muster/service"
)

// supervisorKey marks a command that leaves the project, with its settings, to child processes, and for which a signal
// is an ordinary way to be stopped.
const supervisorKey = "supervisor"

func asSupervisor() map[string]string { return map[string]string{supervisorKey: "true"} }

func supervises(cmd *cobra.Command) bool { return cmd.Annotations[supervisorKey] != "" }

func serviceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "service", Short: "Review, plan and execute playbooks for a program: JSON in, JSON lines out",
		Long: "Each command writes one JSON object a line. It exits with 1 after an error, which is its last line, and\n" +
			"with 2 after a plan that fails or a result whose status is not succeeded.",
	}
	var svc service.Service
	cmd.PersistentFlags().StringVar(&svc.Dir, "project", ".", "the project's `folder`")
	call := func(use, short string, do func(context.Context) (any, error)) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, Annotations: asSupervisor()}
		sub.RunE = func(cmd *cobra.Command, _ []string) error {
			svc.Binary, _ = os.Executable() // or else the one on PATH
			return a.lastLine(do(cmd.Context()))
		}
		cmd.AddCommand(sub)
		return sub
	}
	call("capabilities", "Say what this release offers", func(ctx context.Context) (any, error) { return svc.Capabilities(ctx) })
	call("review", "Read a request from standard input, and say what it would do", func(ctx context.Context) (any, error) {
		var request service.Request
		if err := a.readJSON(ctx, service.MaxRequestSize, &request); err != nil {
			return nil, err
		}
		return svc.Review(ctx, request)
	})
	call("plan", "Read a review from standard input, and say what it would change on its hosts", func(ctx context.Context) (any, error) {
		var review service.Review
		if err := a.readJSON(ctx, ipc.MaxAnswer, &review); err != nil {
			return nil, err
		}
		return svc.Plan(ctx, &review)
	})
	var (
		progress string
		options  service.ApplyOptions
	)
	execute := call("execute", "Read a review from standard input, and run it once", func(ctx context.Context) (any, error) {
		var review service.Review
		return a.execute(ctx, progress, &review, func() (*service.Run, error) { return svc.Execute(ctx, &review) })
	})
	apply := call("apply", "Read a plan from standard input, and run that and nothing else", func(ctx context.Context) (any, error) {
		var plan service.Plan
		return a.execute(ctx, progress, &plan, func() (*service.Run, error) { return svc.Apply(ctx, &plan, options) })
	})
	apply.Flags().StringVar(&options.Lock, "lock", "", "how long to `wait` for a host that another run is on, or off")
	for _, sub := range []*cobra.Command{execute, apply} {
		sub.Flags().StringVar(&progress, "progress", string(service.Summary), "the `mode` of progress: summary or detail")
	}
	return cmd
}

// readJSON reads standard input, which a signal does not interrupt by itself.
func (a *app) readJSON(ctx context.Context, limit int, into any) error {
	read := make(chan error, 1)
	go func() { read <- httpapi.Decode(a.Stdin, limit, into) }()
	select {
	case err := <-read:
		return err
	case <-ctx.Done():
		return &service.ServiceError{Code: service.Interrupted, Stage: "request", Message: "A signal came before the end of the input."}
	}
}

// execute reads the input, launches its run, writes the progress, and returns its last event.
func (a *app) execute(ctx context.Context, progress string, input any, launch func() (*service.Run, error)) (any, error) {
	mode, err := httpapi.ParseMode(progress)
	if err != nil {
		return nil, err
	}
	if err := a.readJSON(ctx, ipc.MaxAnswer+service.MaxPlanSize, input); err != nil {
		return nil, err
	}
	run, err := launch()
	if err != nil {
		return nil, err
	}
	interrupt.On(ipc.StopSignal, run.StopAfterBatch)
	var last service.Event
	for last = range run.Events(context.WithoutCancel(ctx), mode, 0) {
		if last.Result == nil && last.Error == nil {
			_ = json.NewEncoder(a.Stdout).Encode(last) // the run does not depend on a reader
		}
	}
	return last, nil
}

// lastLine writes what a call came to, and returns the exit code for it.
func (a *app) lastLine(answer any, err error) error {
	if err != nil {
		answer = httpapi.Refusal(err)
	}
	if err := json.NewEncoder(a.Stdout).Encode(answer); err != nil {
		return err
	}
	if plan, _ := answer.(*service.Plan); plan != nil && plan.Failed {
		return exit.HostFailed
	}
	switch last, _ := answer.(service.Event); {
	case last.Error != nil:
		return exit.Failure
	case last.Result != nil && last.Result.Status != service.StatusSucceeded:
		return exit.HostFailed
	}
	return nil
}
