package service

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/wire/taskresult"
)

func encode(frames []ipc.Frame) []byte {
	var stream bytes.Buffer
	w := ipc.Writer{To: &stream}
	for _, frame := range frames {
		_ = w.Write(frame)
	}
	return stream.Bytes()
}

const emptyAnswer = `{"value":{}}`

// concludeFrom gives the result of a child that says this much after its hello, where no second child can be had.
func concludeFrom(t rapid.TB, targets []string, stream []byte) *RunResult {
	review := &Review{Targets: targets, Plays: []ReviewedPlay{{Name: "play"}}}
	emit := func(e Event) {
		if e.Host != nil && e.Host.Name != targets[e.Host.Index] {
			t.Fatalf("an event names %v", e.Host)
		}
	}
	r, refusal := conclude(context.Background(), order{Op: ipc.Execute, Review: review}, emit, func(_ context.Context, o order, listen func(channels) error) error {
		if o.Op == ipc.Settle {
			return errNotOrdered
		}
		return listen(channels{ipc.NewReader(bytes.NewReader(stream)), func() []byte { return []byte(emptyAnswer) }})
	})
	if refusal != nil {
		if refusal.Code != Unavailable || !bytes.Contains(stream, []byte(ipc.Joined)) {
			t.Fatalf("refused: %v", refusal)
		}
		return nil
	}
	s := r.TargetSummary
	if n := len(targets); s.Requested != n || s.Accounted != n || s.Successful+s.Failed+s.Unreachable+s.NotStarted+s.Indeterminate != n ||
		!slices.EqualFunc(r.Targets, targets, func(got Target, want string) bool { return got.Host == want }) {
		t.Fatalf("%v is not accounted for by %+v", targets, r)
	}
	return r
}

func wholeRun(stats []ipc.Frame, exitCode int) []ipc.Frame {
	frames := []ipc.Frame{{Kind: ipc.Started, Name: "id"}, {Kind: ipc.Play}, {Kind: ipc.Task, Task: 1, Name: "task"}}
	for _, s := range stats {
		frames = append(frames, ipc.Frame{Kind: ipc.Host, Task: 1, Index: s.Index, State: "ok"})
	}
	ending := &ipc.Ending{Launched: true, Final: true, ExitCode: &exitCode}
	return append(append(frames, stats...), ipc.Frame{Kind: ipc.End, Sum: ipc.Sum([]byte(emptyAnswer)), Ending: ending})
}

func damage(t *rapid.T, stream []byte) []byte {
	at := rapid.IntRange(0, len(stream)-1).Draw(t, "byte")
	lines := slices.Collect(bytes.Lines(stream))
	line := rapid.IntRange(0, len(lines)-2).Draw(t, "line")
	switch rapid.SampledFrom([]string{"cut", "flip", "insert", "drop", "repeat", "swap"}).Draw(t, "damage") {
	case "cut":
		return stream[:at]
	case "flip":
		stream[at] ^= rapid.ByteMin(1).Draw(t, "bits")
	case "insert":
		return slices.Insert(stream, min(at, len(stream)-2), rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "noise")...)
	case "drop":
		lines[line] = nil
	case "repeat":
		lines = slices.Insert(lines, line, lines[line])
	case "swap":
		lines[line], lines[line+1] = lines[line+1], lines[line]
	}
	return bytes.Join(lines, nil)
}

func TestEveryTargetIsAccountedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		targets := rapid.SliceOfNDistinct(rapid.String(), 1, 30, rapid.ID).Draw(t, "targets")
		want, count := make([]Outcome, len(targets)), rapid.IntRange(0, 2)
		var stats []ipc.Frame
		for i := range slices.Backward(targets) {
			if want[i] = NotStarted; rapid.Bool().Draw(t, "has stats") {
				c := taskresult.Counts{OK: count.Draw(t, "ok"), Failures: count.Draw(t, "failures"), Unreachable: count.Draw(t, "unreachable")}
				stats = append(stats, ipc.Frame{Kind: ipc.Stats, Index: i, Counts: c})
				want[i] = map[[2]bool]Outcome{{}: Successful, {true}: Failed, {false, true}: Unreachable, {true, true}: Unreachable}[[2]bool{c.Failures > 0, c.Unreachable > 0}]
			}
		}
		stream := encode(wholeRun(stats, rapid.SampledFrom([]int{0, 2, 4}).Draw(t, "exit code")))
		for i, target := range concludeFrom(t, targets, stream).Targets {
			if target.Outcome != want[i] {
				t.Fatalf("%+v should be %s", target, want[i])
			}
		}
		assertLost(t, concludeFrom(t, targets, damage(t, stream)))
	})
}

func assertLost(t rapid.TB, r *RunResult) {
	t.Helper()
	if s := r.TargetSummary; s.Indeterminate != s.Requested || s.Complete || r.Status != StatusFailed || r.ExitCode != nil || !r.RemoteWorkMayHaveStarted {
		t.Fatalf("a bad stream gave %+v", r)
	}
}

func TestEveryCut(t *testing.T) {
	stream := encode(wholeRun([]ipc.Frame{{Kind: ipc.Stats}, {Kind: ipc.Stats, Index: 1}}, 0))
	for size := range stream {
		assertLost(t, concludeFrom(t, []string{"a", "b"}, stream[:size]))
	}
}

func TestFramesThatMakeNoSense(t *testing.T) {
	for _, bad := range []ipc.Frame{
		{Kind: ipc.Stats}, {Kind: ipc.Stats, Index: 2}, {Kind: ipc.Stats, Index: -1}, {Kind: ipc.Stats, Index: 1, Counts: taskresult.Counts{Failures: -1}},
		{Kind: ipc.Host, Task: 2, State: "ok"}, {Kind: ipc.Host, Task: 1, State: "fine"}, {Kind: ipc.Play, Index: 1},
		{Kind: ipc.Started, Name: "other"}, {Kind: ipc.Task, Name: strings.Repeat("x", 1<<20)}, {Kind: "new"},
		{Kind: ipc.End, Sum: "of another answer", Ending: &ipc.Ending{}},
		{Kind: ipc.End, Sum: ipc.Sum([]byte(emptyAnswer)), Ending: &ipc.Ending{Launched: true, Final: true}},
	} {
		frames := wholeRun([]ipc.Frame{{Kind: ipc.Stats}}, 0)
		assertLost(t, concludeFrom(t, []string{"a", "b"}, encode(slices.Insert(frames, len(frames)-1, bad))))
	}
}

// FuzzFrames also gives its input valid checksums, or it would seldom get past the first.
func FuzzFrames(f *testing.F) {
	f.Add(encode(wholeRun([]ipc.Frame{{Kind: ipc.Stats, Index: 1, Counts: taskresult.Counts{OK: 1}}}, 0)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var frames []ipc.Frame
		for line := range bytes.Lines(stream) {
			var frame ipc.Frame
			if _, text, _ := bytes.Cut(line, []byte(" ")); json.Unmarshal(text, &frame) == nil {
				frames = append(frames, frame)
			}
		}
		concludeFrom(t, []string{"a", "b"}, stream)
		concludeFrom(t, []string{"a", "b"}, encode(frames))
	})
}

func TestASlowReaderIsToldOfTheGap(t *testing.T) {
	var j journal
	const total = 2*keptEvents + 10
	j.add(Event{Type: EventStarted})
	var seen []Event
	for e := range j.events(t.Context(), Detail, 0) {
		if seen = append(seen, e); len(seen) == 1 {
			for range total - 2 {
				j.add(Event{Type: EventHost})
			}
			j.add(Event{Type: EventResult})
		}
	}
	gap, last := seen[1], seen[len(seen)-1]
	if gap.Type != EventGap || last.Type != EventResult || last.Sequence != total || len(seen)-2 != total-gap.Sequence || seen[2].Sequence != gap.Sequence+1 {
		t.Errorf("%d events, with %+v and %+v", len(seen), gap, last)
	}
}

func TestResultHasTheRecordsForm(t *testing.T) {
	tags := func(of reflect.Type) (list string) {
		for field := range of.Fields() {
			list += fmt.Sprintln(field.Name, field.Tag)
		}
		return list
	}
	if public, internal := tags(reflect.TypeFor[RunResult]()), tags(reflect.TypeFor[runresult.RunResult]()); public != internal {
		t.Errorf("package service has\n%s\nand --result has\n%s", public, internal)
	}
}
