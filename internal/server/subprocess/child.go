// Package subprocess is the far side of package service: the muster process that makes one review or one execution, and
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
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/service"
)

// patience is how long a child that has been told to stop may take. Nobody else would end one whose parent has died.
const patience = 20 * time.Second

// Program is what a child shares with the command line, so that both open a project, and end a run, in one way.
type Program interface {
	// Configure reads the settings. From then on the program's warnings go to warn.
	Configure(warn diag.Warner) (*config.Config, error)
	// Open reads the inventory and gathers what a run needs. Only if it is connecting does it fetch passwords for hosts
	// and set up the callbacks.
	Open(ctx context.Context, request *service.Request, variables *value.Dict, connecting bool) (*engine.Options, error)
	// ExitCode returns what ansible-playbook would exit with after such a run.
	ExitCode(engine.Summary, error) int
}

// child is one call.
type child struct {
	Program
	order  ipc.Order[service.Request, service.Review]
	frames *ipc.Writer
	cfg    *config.Config
	// files knows what is secret. It is replaced by the project's once that is open.
	files *userfile.Loader
	// ending is set once there is a run to tell of.
	ending *ipc.Ending

	mu       sync.Mutex
	warnings []diag.Warning
}

// Main serves the parent. An error means that there was none to talk to.
func Main(ctx context.Context, program Program) error {
	orders, frames, answers := inherit(ipc.OrderFD), inherit(ipc.FramesFD), inherit(ipc.AnswerFD)
	c := &child{Program: program, frames: &ipc.Writer{To: frames}, files: &userfile.Loader{}}
	if err := c.frames.Write(ipc.Frame{Kind: ipc.Hello, Index: ipc.Version}); err != nil {
		return fmt.Errorf("%s is for package service to use: %w", ipc.Flag, err)
	}
	if err := json.NewDecoder(orders).Decode(&c.order); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.order.Cancelled {
		cancel()
	}
	go func() {
		_, _ = io.Copy(io.Discard, orders) // however that ends, the parent no longer wants this
		cancel()
	}()
	context.AfterFunc(ctx, func() { time.Sleep(patience); os.Exit(1) })

	document, err := json.Marshal(c.answer(ctx))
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
	} else if c.cfg, err = c.Configure(c.warn); err != nil {
		err = diag.Locate(err, diag.Config, diag.Pos{})
	} else if c.order.Op == ipc.Review {
		answer.Value, err = c.review(ctx)
	} else {
		answer.Value, err = c.execute(ctx)
	}
	if err == nil {
		return answer
	}
	refused, ok := errors.AsType[*service.ServiceError](err)
	if !ok {
		stage := diag.Locate(err, diag.Playbook, diag.Pos{}).Stage
		refused = refusal(service.InvalidProject, cmp.Or(stage, diag.Playbook), "%s", describe(err))
	}
	refused.Message = c.masker().Text(refused.Message)
	return ipc.Answer[service.ServiceError, any]{Error: refused}
}

func capabilities() service.Capabilities {
	c := service.Capabilities{APIVersion: service.APIVersion, ProductVersion: version.Muster(), AnsibleVersion: version.Ansible()}
	c.TargetOutcomes.Schema = runresult.SummarySchema
	c.TargetOutcomes.States = []service.Outcome{service.Successful, service.Failed, service.Unreachable, service.NotStarted, service.Indeterminate}
	c.TargetOutcomes.ProgressModes = []service.Mode{service.Summary, service.Detail}
	c.DetailProgress.Schema, c.DetailProgress.ProgressModes = "play_task_host_v1", []service.Mode{service.Detail}
	c.OperationReports.MaxReports, c.OperationReports.MaxBytes = service.MaxReports, service.MaxReportSize
	return c
}

func (c *child) masker() mask.Masker { return c.files.Secrets.Masker(true) }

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

// describe gives each cause a line, with its place and its hint.
func describe(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var lines []string
		for _, err := range joined.Unwrap() {
			lines = append(lines, describe(err))
		}
		return strings.Join(lines, "\n")
	}
	located := diag.Locate(err, "", diag.Pos{})
	return placed(located.Pos, located.Error(), located.Hint)
}

func placed(pos diag.Pos, message, hint string) string {
	if pos.Known() {
		message = pos.String() + ": " + message
	}
	return strings.TrimSpace(message + " " + hint)
}
