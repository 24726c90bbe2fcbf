// Package subprocess is the other side of package service: the muster process that makes one review, plan or execution, and
// tells its parent over the pipes that package ipc describes.
package subprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/service"
)

// stopTimeout is how long a child that has been told to stop may take. Nobody else would end one whose parent has died.
const stopTimeout = 20 * time.Second

// child is one call.
type child struct {
	*run.Operator
	order  ipc.Order[service.Request, service.Review]
	frames *ipc.Writer
	// secrets are replaced by the project's once that is open.
	secrets *mask.Secrets
	// ending is set once there is a run to tell of.
	ending *ipc.Ending

	mu       sync.Mutex
	warnings []diag.Warning
}

// Main serves the parent. An error means that there was none to talk to.
func Main(ctx context.Context, operator *run.Operator) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { time.Sleep(stopTimeout); os.Exit(1) })
	orders, frames, answers := Pipes()
	return serve(ctx, cancel, operator, orders, frames, answers)
}

// Pipes returns those that a child has from its parent.
func Pipes() (orders, frames, answers *os.File) {
	return inherit(ipc.OrderFD), inherit(ipc.FramesFD), inherit(ipc.AnswerFD)
}

// serve carries out one order. It calls cancel when the parent no longer wants that.
func serve(ctx context.Context, cancel func(), operator *run.Operator, orders io.Reader, frames io.Writer, answers io.WriteCloser) error {
	c := &child{Operator: operator, frames: &ipc.Writer{To: frames}, secrets: &mask.Secrets{}}
	c.OnWarning, c.Display.Out = c.warn, io.Discard
	if err := c.frames.Write(ipc.Frame{Kind: ipc.Hello, Index: ipc.Version}); err != nil {
		return fmt.Errorf("%s is for package service to use: %w", ipc.Flag, err)
	}
	if err := json.NewDecoder(orders).Decode(&c.order); err != nil {
		return err
	}
	if c.order.Cancelled {
		cancel()
	}
	go func() {
		_, _ = io.Copy(io.Discard, orders) // however that ends, the parent no longer wants this
		cancel()
	}()

	return c.end(c.answer(ctx), answers)
}

func (c *child) end(answer ipc.Answer[service.ServiceError, any], answers io.WriteCloser) error {
	document, err := json.Marshal(answer)
	if err == nil {
		_, err = answers.Write(document)
	}
	return errors.Join(err, answers.Close(), c.frames.Write(ipc.Frame{Kind: ipc.End, Sum: ipc.Sum(document), Ending: c.ending}))
}

// inherit takes a descriptor, and keeps it from every program that this one runs.
func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "the service's pipe")
}

func (c *child) answer(ctx context.Context) (answer ipc.Answer[service.ServiceError, any]) {
	var err error
	if c.order.Op == ipc.Capabilities {
		answer.Value = capabilities()
	} else if err = c.Configure(""); err != nil {
		err = diag.Locate(err, diag.Config, diag.Pos{})
	} else if c.Cluster == nil && config.Cluster.In(c.Config) != "" {
		err = c.handOver()
	} else if c.order.Op == ipc.Review {
		answer.Value, err = c.review(ctx)
	} else if c.order.Op == ipc.Plan {
		answer.Value, err = c.plan(ctx)
	} else if c.order.Op == ipc.Discard {
		answer.Value, err = struct{}{}, run.DiscardPlan(c.Operator, c.planName())
	} else {
		answer.Value, err = c.execute(ctx)
	}
	if err == nil {
		return answer
	}
	refused, ok := errors.AsType[*service.ServiceError](err)
	if !ok {
		stage := diag.Locate(err, diag.Playbook, diag.Pos{}).Stage
		refused = refusal(service.InvalidProject, cmp.Or(stage, diag.Playbook), "%s", diag.Describe(err))
	}
	refused.Message = c.masker().Text(c.Asked(refused.Message))
	return ipc.Answer[service.ServiceError, any]{Error: refused}
}

func capabilities() service.Capabilities {
	c := service.Capabilities{APIVersion: service.APIVersion, ProductVersion: version.Muster(), AnsibleVersion: version.Ansible()}
	c.TargetOutcomes.Schema = runresult.SummarySchema
	c.TargetOutcomes.States = []service.Outcome{service.Successful, service.Failed, service.Unreachable, service.NotStarted, service.Indeterminate}
	c.TargetOutcomes.ProgressModes = []service.Mode{service.Summary, service.Detail}
	c.DetailProgress.Schema, c.DetailProgress.ProgressModes = "play_task_host_v1", []service.Mode{service.Detail}
	c.OperationReports.MaxReports, c.OperationReports.MaxBytes = service.MaxReports, service.MaxReportSize
	c.Plans.Schema, c.Plans.MaxBytes = planreport.Schema, service.MaxPlanSize
	return c
}

func (c *child) masker() mask.Masker { return c.secrets.Masker(true) }

func (c *child) warn(w diag.Warning) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings = append(c.warnings, w)
}

// The stages that are the service's own.
const (
	stageRequest diag.Stage = "request"
	stageLaunch  diag.Stage = "launch"
)

func refusal(code service.Code, stage diag.Stage, format string, args ...any) *service.ServiceError {
	return &service.ServiceError{Code: code, Stage: string(stage), Message: fmt.Sprintf(format, args...)}
}
