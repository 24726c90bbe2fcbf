package watch

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/server/webhook"
)

// exposition writes Prometheus's text format. Its client library would be a cost to the start of every command.
type exposition struct {
	bytes.Buffer
	name string
}

// family starts the samples of a metric. It is a counter if its name says so.
func (e *exposition) family(name, help string) {
	kind := map[bool]string{true: "counter", false: "gauge"}[strings.HasSuffix(name, "_total")]
	e.name = "muster_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
}

// sample writes one. Labels are names and values in turn.
func (e *exposition) sample(v int64, labels ...string) {
	e.WriteString(e.name)
	for i := 0; i < len(labels); i += 2 {
		text := strings.ToValidUTF8(labels[i+1], "\uFFFD")
		for _, pair := range [...][2]string{{`\`, `\\`}, {`"`, `\"`}, {"\n", `\n`}} {
			text = strings.ReplaceAll(text, pair[0], pair[1])
		}
		e.WriteString(string("{,"[min(i, 1)]) + labels[i] + `="` + text + `"`)
	}
	if len(labels) > 0 {
		e.WriteByte('}')
	}
	e.WriteString(" " + strconv.FormatInt(v, 10) + "\n")
}

// moment writes a time, unless it is zero.
func (e *exposition) moment(t time.Time, labels ...string) {
	if !t.IsZero() {
		e.sample(t.Unix(), labels...)
	}
}

func flag(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

// MetricsHandler tells Prometheus how the hosts, the schedules and the webhook stand. The watcher and the webhook may be nil.
func MetricsHandler(store *record.Store, watcher *Watcher, hook *webhook.Sender) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		text, err := metrics(store, watcher, hook)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(text) // it fails only where the client has gone
	}
}

func metrics(store *record.Store, w *Watcher, hook *webhook.Sender) ([]byte, error) {
	hosts, err := store.Fleet()
	if err != nil {
		return nil, err
	}
	e := &exposition{}
	e.family("build_info", "The release of muster.")
	e.sample(1, "version", version.Muster())
	e.hosts(hosts)
	if w != nil {
		e.schedules(w.keepers)
	}
	if hook == nil {
		return e.Bytes(), nil
	}
	waiting, delivered, failures, err := hook.Counts()
	e.family("webhook_waiting", "Events that the webhook has yet to deliver.")
	e.sample(int64(waiting))
	e.family("webhook_delivered_total", "Events that the webhook has delivered.")
	e.sample(delivered)
	e.family("webhook_failures_total", "Attempts of the webhook that failed.")
	e.sample(failures)
	return e.Bytes(), err
}

func (e *exposition) hosts(hosts []*standing.Host) {
	totals := standing.Count(hosts)
	e.family("hosts", "Hosts that a run or a scheduled plan has come to.")
	e.sample(int64(totals.Hosts))
	e.family("hosts_failing", "Hosts that are failing.")
	e.sample(int64(totals.Failing))
	e.family("hosts_drifted", "Hosts that have drifted.")
	e.sample(int64(totals.Drifted))
	each := func(name, help string, write func(*standing.Host)) {
		e.family(name, help)
		for _, h := range hosts {
			write(h)
		}
	}
	each("host_failing", "Whether the host is failing.", func(h *standing.Host) { e.sample(flag(h.Failing()), "host", h.Name) })
	each("host_failing_since_timestamp_seconds", "When it began to.", func(h *standing.Host) { e.moment(h.FailingSince, "host", h.Name) })
	each("host_drifted_tasks", "Tasks that would change the host. Absent until a plan has compared it.", func(h *standing.Host) {
		if h.Compared() || h.Drifted() {
			e.sample(int64(h.DriftedTasks()), "host", h.Name)
		}
	})
	each("host_drifted_since_timestamp_seconds", "When its drift was first found.", func(h *standing.Host) { e.moment(h.DriftedSince, "host", h.Name) })
	each("host_last_outcome_timestamp_seconds", "When a run or a plan last came to the host, and with what outcome.", func(h *standing.Host) {
		e.moment(h.Last.At, "host", h.Name, "outcome", string(h.Last.Outcome))
	})
}

func (e *exposition) schedules(keepers []*keeper) {
	each := func(name, help string, write func(standing.Schedule, Counts)) {
		e.family("schedule_"+name, help)
		for _, k := range keepers {
			write(k.standing())
		}
	}
	each("failing", "Whether the schedule's last turn could not do its work.", func(s standing.Schedule, _ Counts) {
		e.sample(flag(s.Last != nil && s.Last.Error != ""), "schedule", s.Name)
	})
	each("plan_waiting", "Whether a plan waits for an approver.", func(s standing.Schedule, _ Counts) { e.sample(flag(s.Waiting != ""), "schedule", s.Name) })
	each("last_turn_timestamp_seconds", "When its last turn ended.", func(s standing.Schedule, _ Counts) {
		if s.Last != nil {
			e.moment(s.Last.At, "schedule", s.Name)
		}
	})
	each("next_turn_timestamp_seconds", "When its next turn is due.", func(s standing.Schedule, _ Counts) { e.moment(s.Next, "schedule", s.Name) })
	each("busy_since_timestamp_seconds", "When the turn under way began.", func(s standing.Schedule, _ Counts) { e.moment(s.BusySince, "schedule", s.Name) })
	each("turns_total", "Turns, by result.", func(s standing.Schedule, n Counts) {
		e.sample(int64(n.Done), "schedule", s.Name, "result", "done")
		e.sample(int64(n.Failed), "schedule", s.Name, "result", "failed")
		e.sample(int64(n.Skipped), "schedule", s.Name, "result", "skipped")
	})
}
