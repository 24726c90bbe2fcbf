package client

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/run/exit"
)

// schedulePrefix sets muster's schedules apart in a namespace, and schedulesTopic has the job of each.
const (
	schedulePrefix = "muster-"
	schedulesTopic = "schedules"
)

// Schedule has Temporal make a run of a submission whenever cron says, and none while the last is under way. It takes the
// place of any schedule with that name.
func (c *Client) Schedule(ctx context.Context, name, cron string, s *Submission) error {
	jobs, topic := c.DB.Topic(schedulesTopic), c.DB.Topic(s.Job)
	defer jobs.Close()
	defer topic.Close()
	if err := errors.Join(jobs.Keep(ctx, 0), topic.Keep(ctx, 0)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // the server starts a workflow of its own to answer
	defer cancel()
	options := temporal.ScheduleOptions{
		ID: schedulePrefix + name, Spec: temporal.ScheduleSpec{CronExpressions: []string{cron}},
		Action:        &temporal.ScheduleWorkflowAction{ID: schedulePrefix + name, Workflow: flow.Workflow, TaskQueue: flow.Queue, Args: []any{s.Input}},
		Overlap:       enums.SCHEDULE_OVERLAP_POLICY_SKIP,
		CatchupWindow: flow.Lateness,
	}
	_, err := c.Temporal.ScheduleClient().Create(ctx, options)
	if errors.Is(err, sdk.ErrScheduleAlreadyRunning) {
		err = c.Temporal.ScheduleClient().GetHandle(ctx, options.ID).Update(ctx, temporal.ScheduleUpdateOptions{
			DoUpdate: func(old temporal.ScheduleUpdateInput) (*temporal.ScheduleUpdate, error) {
				old.Description.Schedule.Action, old.Description.Schedule.Spec = options.Action, &options.Spec
				return &temporal.ScheduleUpdate{Schedule: &old.Description.Schedule}, nil
			},
		})
	}
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid {
		return errors.Join(exit.Optionsf("--cron '%s': %w", cron, err), topic.Keep(ctx, time.Second))
	} else if err != nil {
		return c.Failed(err)
	}
	return c.replaceJob(ctx, name, s.Job)
}

// Unschedule removes a schedule. A run that it has started goes on.
func (c *Client) Unschedule(ctx context.Context, name string) error {
	err := c.Temporal.ScheduleClient().GetHandle(ctx, schedulePrefix+name).Delete(ctx)
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return exit.Optionsf("The cluster has no schedule %s.", name)
	} else if err != nil {
		return c.Failed(err)
	}
	return c.replaceJob(ctx, name, "")
}

// replaceJob lets a schedule's earlier job expire.
func (c *Client) replaceJob(ctx context.Context, name, id string) error {
	jobs, earlier := c.DB.Topic(schedulesTopic), ""
	defer jobs.Close()
	if jobs.Get(ctx, name, &earlier) == nil && earlier != "" {
		topic := c.DB.Topic(earlier)
		defer topic.Close()
		if err := topic.Keep(ctx, job.KeptEnded); err != nil {
			return err
		}
	}
	return jobs.Set(ctx, name, id)
}

// Scheduled is a schedule, with the time of its next run unless it has none.
type Scheduled struct {
	Name string
	Next time.Time
}

// Schedules lists the schedules, by name.
func (c *Client) Schedules(ctx context.Context) (all []Scheduled, err error) {
	entries, err := c.Temporal.ScheduleClient().List(ctx, temporal.ScheduleListOptions{})
	for err == nil && entries.HasNext() {
		var entry *temporal.ScheduleListEntry
		if entry, err = entries.Next(); err != nil || entry.WorkflowType.Name != flow.Workflow {
			continue
		}
		s := Scheduled{Name: strings.TrimPrefix(entry.ID, schedulePrefix)}
		if len(entry.NextActionTimes) > 0 && !entry.Paused {
			s.Next = entry.NextActionTimes[0]
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b Scheduled) int { return strings.Compare(a.Name, b.Name) })
	return all, c.Failed(err)
}
