// Package service runs playbooks for programs, and says truthfully how each target ended. It is version 1.1 of the API
// that "muster service" and "muster serve" also offer, and they are built on it.
//
// A run takes two steps. [Service.Review] works out what a [Request] would do, and contacts no host. [Service.Execute]
// runs exactly that, at most once, and gives a [RunResult] that accounts for every target. In place of that,
// [Service.Plan] asks the hosts what would change, and [Service.Apply] makes a run that keeps to the answer.
//
// Each call runs the muster program as a child process, so a run that crashes is a result and not the caller's crash.
// If the caller dies, the child cancels the run and records that.
package service

import (
	"context"
	"maps"
	"slices"

	"github.com/muster/muster/internal/run/ipc"
)

// APIVersion is the version of this API. A later 1.x only adds fields, codes and types of event.
const APIVersion = "1.1"

// Service runs the playbooks of one project. The zero Service is ready, and its methods may be called at the same time.
type Service struct {
	// Binary is the muster program. The default is "muster", from PATH.
	Binary string
	// Dir is the project's folder: where ansible.cfg is looked for, and what a digest covers. The default is the
	// working folder.
	Dir string
	// Env is the program's environment, which gives it settings such as ANSIBLE_VAULT_PASSWORD_FILE. The default is
	// this process's.
	Env []string

	// stop is set in the copy that makes an execution, and is closed to stop that after its batch.
	stop <-chan struct{}
}

// Capabilities says what a muster program offers.
type Capabilities struct {
	APIVersion     string `json:"api_version"`
	ProductVersion string `json:"product_version"`
	// AnsibleVersion is the release of ansible-core whose behaviour it has.
	AnsibleVersion string `json:"ansible_version"`
	// TargetOutcomes describes RunResult.Targets and RunResult.TargetSummary.
	TargetOutcomes struct {
		Schema string    `json:"schema"`
		States []Outcome `json:"states"`
		// ProgressModes are those in which a result has them.
		ProgressModes []Mode `json:"progress_modes"`
	} `json:"target_outcome_summary_v1"`
	// DetailProgress describes the events that name a play, a task and a host.
	DetailProgress struct {
		Schema        string `json:"schema"`
		ProgressModes []Mode `json:"progress_modes"`
	} `json:"play_task_host_v1"`
	// OperationReports gives the limits of Request.Reports.
	OperationReports struct {
		MaxReports int `json:"max_reports"`
		MaxBytes   int `json:"max_bytes"`
	} `json:"operation_reports"`
	// Plans describes Plan.Report. It is zero for a program that cannot plan and apply.
	Plans struct {
		Schema   string `json:"schema"`
		MaxBytes int    `json:"max_bytes"`
	} `json:"plans"`
}

// Capabilities asks the muster program what it offers.
func (s *Service) Capabilities(ctx context.Context) (*Capabilities, error) {
	return ask[Capabilities](ctx, s, order{Op: ipc.Capabilities})
}

// Review reads the project and says what the request would do. It contacts no host, though inventory scripts run.
func (s *Service) Review(ctx context.Context, request Request) (*Review, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	review, err := ask[Review](ctx, s, order{Op: ipc.Review, Request: &request})
	if err != nil {
		return nil, err
	}
	review.Request.SecretVariables = maps.Clone(request.SecretVariables)
	review.SecretNames = slices.Sorted(maps.Keys(request.SecretVariables))
	review.seal()
	return review, nil
}

// ask makes a call that has an answer and no progress.
func ask[T any](ctx context.Context, s *Service, o order) (*T, error) {
	var answer ipc.Answer[ServiceError, *T]
	err := s.converse(ctx, o, func(c channels) error {
		end, err := c.frames.Read()
		if err != nil {
			return err
		}
		return c.answer(end, &answer)
	})
	switch {
	case ctx.Err() != nil:
		return nil, refusal(Interrupted, "request", "The call was abandoned: %v.", context.Cause(ctx))
	case answer.Error != nil:
		return nil, answer.Error
	case err != nil || answer.Value == nil:
		return nil, unavailable(err)
	}
	return answer.Value, nil
}

func unavailable(cause error) *ServiceError {
	return refusal(Unavailable, "launch", "The muster program gave no answer: %v.", cause)
}
