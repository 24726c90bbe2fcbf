package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// A timer is a process that takes a run back unless it is confirmed in time. Its state is the name of one file, so
// that of a confirmation and an expiry just one succeeds, even on a full disk. The process holds that file's lock.
// To extend it is to change the file's time, which the process compares with no clock, since tasks set clocks.

// The states of a timer, and so the prefixes of its file.
const (
	TimerWaiting   = "waiting"
	TimerConfirmed = "confirmed"
	TimerExpired   = "expired"
	// TimerDone follows the expiry, once the run has been taken back as far as it can be.
	TimerDone = "taken-back"
	// TimerDead is one that waits and has no process, as after a reboot. It is no file's name.
	TimerDead = "dead"

	waitingPrefix = TimerWaiting + "-"
)

func (f folder) timerFile(state, name string) string { return f.path(state + "-" + name) }

func (f folder) timerState(name string) string {
	for _, state := range []string{TimerWaiting, TimerConfirmed, TimerExpired, TimerDone} {
		if _, err := os.Lstat(f.timerFile(state, name)); err == nil {
			if state == TimerWaiting && !isHeld(f.timerFile(state, name)) {
				return TimerDead
			}
			return state
		}
	}
	return TimerDead
}

// startTimer begins the timer that a call names, unless that has begun. The function that it returns waits for its end,
// in a process that is to outlive the login.
func startTimer(ctx context.Context, call *wire.Call) (result *wire.Result, wait func()) {
	j, within := call.Journal, time.Duration(request(call).number(1))
	host := inspect.NewLocal(ctx, inspect.Env{Dir: "/"})
	f, err := findFolder(j, true)
	if err == nil && endsWithLogin(host) {
		err = errors.New("logind.conf has KillUserProcesses=yes, so the timer would end with the login")
	}
	if err != nil {
		return failure(fmt.Errorf("The timer of --confirm-within cannot run: %w.", err)), func() {}
	}
	if state := f.timerState(j.Timer); state != TimerDead {
		return answer(state), func() {}
	}
	file, err := os.OpenFile(f.timerFile(TimerWaiting, j.Timer), os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return failure(notKept(err)), func() {}
	}
	if await(ctx, time.Second, func() error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }) != nil {
		return answer(TimerWaiting), func() { file.Close() } // another login of this account came first
	}
	return answer(TimerWaiting), func() {
		defer file.Close()
		if f.expires(ctx, j.Timer, within) {
			_, _ = file.WriteString(f.takeBackAlone(ctx, host, j.Timer)) // there is no one to tell
			_ = os.Rename(f.timerFile(TimerExpired, j.Timer), f.timerFile(TimerDone, j.Timer))
		}
	}
}

func endsWithLogin(host inspect.Reader) (ends bool) {
	for _, path := range append([]string{"/etc/systemd/logind.conf"}, inspect.Glob(host, "/etc/systemd/logind.conf.d/*.conf")...) {
		text, _ := host.ReadFile(path) // then it sets nothing
		for line := range strings.Lines(text) {
			if name, setting, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "KillUserProcesses" {
				ends = slices.Contains([]string{"yes", "true", "on", "1"}, strings.TrimSpace(setting))
			}
		}
	}
	return ends && inspect.IsDir(host, "/run/systemd/system")
}

// expires waits until the timer has ended, and reports whether that was for want of a confirmation.
func (f folder) expires(ctx context.Context, name string, within time.Duration) bool {
	var extended time.Time
	for heard := time.Now(); time.Since(heard) < within; {
		if interrupt.Sleep(ctx, min(within/10, 200*time.Millisecond)) != nil {
			return false // the host is going down, or its operator has ended this process
		}
		info, err := os.Lstat(f.timerFile(TimerWaiting, name))
		if errors.Is(err, fs.ErrNotExist) {
			return false
		} else if err == nil && !info.ModTime().Equal(extended) {
			extended, heard = info.ModTime(), time.Now()
		}
	}
	return os.Rename(f.timerFile(TimerWaiting, name), f.timerFile(TimerExpired, name)) == nil
}

// takeBackAlone undoes all that a timer guards, and returns a line for each thing that it could not.
func (f folder) takeBackAlone(ctx context.Context, host *inspect.Local, timer string) string {
	// An action that is stuck must not keep the host shut.
	if lock, err := f.lock(ctx, unix.LOCK_EX, 30*time.Second); err == nil {
		defer release(lock)
	}
	var report strings.Builder
	// Other accounts' timers expire at about this moment, and what one of them puts back may end a conflict here.
	for round := range 3 {
		time.Sleep(time.Duration(round) * time.Second)
		h, err := f.load(host, func(e *entry) bool { return e.timer == timer })
		if err != nil {
			return err.Error() + "\n"
		}
		u := &undoer{ctx: ctx, host: host, history: h, left: map[string]bool{}}
		plan := NewPlan(u.list())
		batch, _ := plan.Next(0, func(_, _ *Item) bool { return true })
		plan.Settle(batch, u.take(IDs(batch)))
		u.dropLinks()
		h.close()
		report.Reset()
		for _, i := range plan.Items {
			if i.Verdict == Conflict || i.Verdict == Failed || i.Verdict == Lost {
				report.WriteString(string(i.Verdict) + ": " + i.String() + "\n")
			}
		}
		if !slices.ContainsFunc(plan.Items, func(i *Item) bool { return i.Verdict == Conflict }) {
			break
		}
	}
	return report.String()
}

// tellTimer extends or confirms a timer that waits, or with neither only asks. It returns its state and its report.
func (f folder) tellTimer(name, what string) *wire.Result {
	waiting := f.timerFile(TimerWaiting, name)
	switch what {
	case opExtend:
		_ = os.Chtimes(waiting, time.Time{}, time.Now()) // the state says whether it was in time
	case opConfirm:
		if os.Rename(waiting, f.timerFile(TimerConfirmed, name)) == nil {
			_ = syncFolder(string(f)) // no timer outlives a power cut anyway
		}
	}
	report, _ := os.ReadFile(f.timerFile(TimerDone, name)) // only that state has one
	return answer(f.timerState(name), string(report))
}
