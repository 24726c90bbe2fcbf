package service_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/service"
)

// overSSH makes a lab whose hosts a and b are behind sshd.
func overSSH(t *testing.T, sshd *testbed.SSHD, site string) *lab {
	return newLab(t, map[string]string{"site.yml": site, "hosts": "a " + sshd.Vars() + "\nb " + sshd.Vars()})
}

// agrees checks a result, and that its record and a retry say the same.
func (l *lab) agrees(review *service.Review, run *service.Run, want string) *service.RunResult {
	l.Helper()
	result := l.finish(run)
	equal(l.T, brief(result), want)
	equal(l.T, result.RemoteWorkMayHaveStarted, result.Stage != service.StageLaunch)
	equal(l.T, result.TargetSummary.Complete, !strings.Contains(want, "indeterminate"))
	info, err := l.store().ByReview(review.ID)
	l.check(err)
	equal(l.T, string(asJSON(info.Result)), string(asJSON(result)))
	retry := l.start(review)
	equal(l.T, string(asJSON(l.finish(retry))), string(asJSON(result)))
	equal(l.T, retry.ID(), run.ID())
	return result
}

func TestOutcomes(t *testing.T) {
	t.Parallel()
	sshd, closed := testbed.StartSSHD(t), testbed.StartSSHD(t, "DenyUsers *")
	const ping, failA = "ping:", `{command: "false", when: "inventory_hostname == 'a'"}`
	for _, row := range []struct{ name, site, want string }{
		{"a host fails", play(ping, failA), "failed/execution/2 a=failed b=successful"},
		{
			"one host has both counts",
			play("{block: [" + failA + `], always: [{ping: {}, when: "inventory_hostname == 'a'", delegate_to: closed}]}`),
			"failed/execution/4 a=unreachable b=successful",
		},
		{
			"ignored and rescued", play(`{command: "false", ignore_errors: true}`, "{block: ["+failA+"], rescue: [{ping: {}}]}"),
			"succeeded/complete/0 a=successful b=successful",
		},
		{"clear_host_errors", play(failA, "meta: clear_host_errors"), "succeeded/complete/0 a=failed b=successful"},
		{"run_once elsewhere", play("{ping: {}, run_once: true}"), "succeeded/complete/0 a=successful b=not_started"},
		{"serial stops", play(failA) + "  serial: 1\n", "failed/execution/2 a=failed b=not_started"},
		{"a parser error on the way", play(ping, `include_tasks: "{{ 'bad' }}.yml"`), "failed/execution/4 a=indeterminate b=indeterminate"},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			l := overSSH(t, sshd, row.site)
			l.write("bad.yml", "- [")
			l.write("more", "closed "+closed.Vars())
			review := l.review(service.Request{Inventory: []string{"hosts", "more"}, Targets: []string{"a", "b"}})
			result := l.agrees(review, l.start(review), row.want)
			if a := result.Targets[0]; a.Outcome == service.Unreachable {
				equal(t, a.Counts, service.Counts{Failures: 1, Unreachable: 1})
			}
		})
	}

	t.Run("24 and 1 of 25", func(t *testing.T) {
		t.Parallel()
		var hosts, targets []string
		want := "failed/execution/4"
		for i := 25; i > 0; i-- {
			name, server, outcome := fmt.Sprintf("h%02d", i), sshd, "successful"
			if i == 7 {
				server, outcome = closed, "unreachable"
			}
			hosts, targets = append([]string{name + " " + server.Vars()}, hosts...), append(targets, name)
			want += " " + name + "=" + outcome
		}
		l := newLab(t, map[string]string{"site.yml": play(ping), "hosts": strings.Join(hosts, "\n")})
		review := l.review(service.Request{Targets: targets})
		equal(t, l.agrees(review, l.start(review), want).TargetSummary, service.TargetSummary{
			Schema: "target_outcome_summary_v1", Requested: 25, Successful: 24, Unreachable: 1, Complete: true, Accounted: 25,
		})
	})

	touch := play(`command: "touch {{ marks }}/touched"`)
	t.Run("cancelled before any remote work", func(t *testing.T) {
		t.Parallel()
		l := overSSH(t, sshd, touch)
		review := l.review(service.Request{})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		run, err := l.Execute(ctx, review)
		l.check(err)
		l.agrees(review, run, "cancelled/launch/null a=not_started b=not_started")
		equal(t, l.marked("touched"), false)
	})
	t.Run("failed to launch", func(t *testing.T) {
		t.Parallel()
		l := overSSH(t, sshd, touch)
		l.Env = append(l.Env, "ANSIBLE_BECOME_PASSWORD_FILE="+l.marks+"/missing")
		review := l.review(service.Request{})
		l.agrees(review, l.start(review), "failed/launch/null a=not_started b=not_started")
		equal(t, l.marked("touched"), false)
	})
	t.Run("cancelled later", func(t *testing.T) {
		t.Parallel()
		l := overSSH(t, sshd, play(ping, gate))
		review := l.review(service.Request{})
		run := l.start(review)
		l.awaitGate()
		run.Cancel()
		l.agrees(review, run, "cancelled/execution/null a=indeterminate b=indeterminate")
	})
	t.Run("an invalid stream", func(t *testing.T) {
		t.Parallel()
		l := overSSH(t, sshd, play(ping, gate))
		damaging := filepath.Join(l.marks, "muster")
		l.write(damaging, "#!/usr/bin/env bash\nexec '"+l.Binary+`' "$@" 4> >(exec >&4 3<&- 5>&-; while read -r l; do echo "${l/gate/fate}"; done)`)
		l.Binary = damaging
		review := l.review(service.Request{})
		l.agrees(review, l.start(review), "failed/execution/null a=indeterminate b=indeterminate")
	})
	t.Run("cancelled after the final stats", func(t *testing.T) {
		t.Parallel()
		l := overSSH(t, sshd, play(ping, `{set_stats: {data: {long: "{{ 'x' * 2000000 }}"}}, run_once: true}`))
		review := l.review(service.Request{})
		// The run stands still in its recap for as long as nobody reads its log.
		log := filepath.Join(l.marks, "log")
		l.check(syscall.Mkfifo(log, 0o600))
		pipe, err := os.OpenFile(log, os.O_RDWR, 0)
		l.check(err)
		defer pipe.Close()
		l.Env = append(l.Env, "ANSIBLE_LOG_PATH="+log, "ANSIBLE_SHOW_CUSTOM_STATS=1")
		run := l.start(review)
		for lines := bufio.NewScanner(pipe); lines.Scan() && !strings.Contains(lines.Text(), "PLAY RECAP"); {
			continue
		}
		run.Cancel()
		go io.Copy(io.Discard, pipe) //nolint:errcheck // it ends with the test
		l.agrees(review, run, "succeeded/complete/0 a=successful b=successful")
	})
	t.Run("reports", func(t *testing.T) {
		t.Parallel()
		l := overSSH(t, sshd, play(ping,
			`{set_stats: {data: {good: {z: 1, a: "<é>"}, bad: text, big: "{{ 'x' * 70000 }}", unasked: 1}}, run_once: true}`,
			`set_stats: {data: {each: "{{ inventory_hostname }}"}, per_host: true}`))
		object := json.RawMessage(`{"$ref": "#/$defs/o", "$defs": {"o": {"type": "object"}}}`)
		review := l.review(service.Request{Reports: map[string]json.RawMessage{"good": object, "each": object}})
		l.agrees(review, l.start(review), "succeeded/complete/0 a=successful b=successful")

		review = l.review(service.Request{Reports: map[string]json.RawMessage{"good": object, "each": object, "bad": object, "big": []byte("true"), "absent": object}})
		result := l.agrees(review, l.start(review), "failed/result_validation/0 a=successful b=successful")
		equal(t, string(asJSON(result.Reports)), `{"each":{"a":"a","b":"b"},"good":{"z":1,"a":"\u003cé\u003e"}}`)
		equal(t, fmt.Sprint(result.ReportProblems), "map[absent:missing bad:invalid big:too_large]")
	})
}
