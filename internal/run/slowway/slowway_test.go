package slowway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire/launch"
)

func target(name string) *fleet.Target {
	return &fleet.Target{Host: name, Machine: name, Settings: connection.Settings{Endpoint: connection.Endpoint{Connection: connection.SSH, Host: name}}}
}

func TestAFailedHelperSendsOnlyItsHostSlowlyUntilThatIsForgotten(t *testing.T) {
	h, mac := &Hosts{}, target("mac")
	h.Learn(mac, fmt.Errorf("%w: no room; free some", launch.ErrCannotRun))
	if got, want := h.Route(mac).Settings.Slow, (connection.Slow{Why: "no helper: no room", Scripted: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	su := *mac
	su.Settings.Become = connection.Become{Method: "su", Password: "secret"}
	if !h.Route(&su).Settings.Slow.ByPlugin {
		t.Error("su gets no terminal for its password")
	}
	other := *mac
	other.Settings.Slow = connection.Slow{Why: "the become method machinectl", ByPlugin: true}
	if !h.Route(&other).Settings.Slow.ByPlugin {
		t.Error("a task loses its become plugin")
	}
	h.Learn(mac, launch.Refusal("sudo: sorry, you must have a tty to run sudo"))
	if slow := h.Route(mac).Settings.Slow; !slow.ByPlugin || slow.Why != "no helper: no room" {
		t.Errorf("under requiretty: %+v", slow)
	}
	if h.Route(target("web")) != nil {
		t.Error("another host goes slowly")
	}
	if h.Forget(mac); h.Route(mac) != nil {
		t.Error("the helper is not tried again")
	}
}

func TestNewsNamesEachHostOnce(t *testing.T) {
	h := &Hosts{}
	for i := range 23 {
		h.Note(fmt.Sprintf("sw%02d", i), "network")
	}
	h.Note("mac", "Darwin")
	if got := h.News(); !strings.Contains(got, ": mac (Darwin); sw00, sw01, ") || !strings.HasSuffix(got, "sw19 and 3 more (network).") {
		t.Errorf("got %q", got)
	}
	if h.Note("mac", "Darwin"); h.News() != "" {
		t.Error("a host is named again")
	}
}

func TestAHostsTextStaysOnOneShortLine(t *testing.T) {
	if got := Reason("a\x1b[2Jb\r" + strings.Repeat("c", 500) + "\nd"); len(got) != 200 || !strings.HasPrefix(got, "a[2Jbc") {
		t.Errorf("got %q", got)
	}
}
