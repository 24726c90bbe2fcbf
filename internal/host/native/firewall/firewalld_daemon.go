package firewall

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// firewalldDaemon is the way to a host's firewalld. Its own programs make every change. They take a Python's time to
// start, so questions go straight to the bus where that answers.
type firewalldDaemon struct {
	runs, onBus bool
	defaultZone string
}

func findFirewalld(host inspect.Reader) (d firewalldDaemon, err error) {
	if zone, ok := callFirewalld(host, firewalldPath, "", "getDefaultZone"); ok {
		return firewalldDaemon{runs: true, onBus: true, defaultZone: zone}, nil
	}
	state, err := host.Query(process.Command("firewall-cmd", "--state"))
	if err != nil {
		return d, err
	}
	// One that runs and may not be asked, or has failed, must not have its files changed behind its back.
	const notRunning, noBus = 252, 36
	if d.runs = state.Code != notRunning && state.Code != noBus; d.runs && state.Code != 0 {
		return d, firewalldFailure(state)
	}
	d.defaultZone, err = firewalldAnswer(host.Query(d.client(false, "--get-default-zone")))
	return d, err
}

// client returns a command about the saved configuration, or else the running one.
func (d firewalldDaemon) client(saved bool, options ...string) process.Cmd {
	return process.Command(module.Either(d.runs, "firewall-cmd", "firewall-offline-cmd"), process.Flag("--permanent", saved && d.runs), options)
}

// ask puts a question about the saved configuration.
func (d firewalldDaemon) ask(host inspect.Reader, options ...string) (string, error) {
	return firewalldAnswer(host.Query(d.client(true, options...)))
}

func firewalldAnswer(out process.Output, err error) (string, error) {
	if err == nil && out.Code != 0 {
		err = firewalldFailure(out)
	}
	return strings.TrimSpace(out.Stdout), err
}

func firewalldFailure(out process.Output) error {
	return fail.Errorf("ERROR: Exception caught: %s", strings.TrimPrefix(strings.TrimSpace(cmp.Or(out.Stderr, out.Stdout)), "Error: "))
}

// Compare and Explain serve the resources that embed the daemon, whose reading finds the differences.
func (firewalldDaemon) Compare(found []module.Difference) ([]module.Difference, error) {
	return found, nil
}

func (firewalldDaemon) Explain(failed *act.ExitError) error { return firewalldFailure(failed.Output) }

func editSaved(c process.Cmd) act.Run {
	return act.Run{Cmd: c}.Within(act.Scope{Trees: []string{"/etc/firewalld"}})
}

const (
	firewalldName = "org.fedoraproject.FirewallD1"
	firewalldPath = "/org/fedoraproject/FirewallD1"
)

// callFirewalld calls a method that takes strings and returns one plain value. Whatever goes wrong, firewall-cmd words better.
func callFirewalld(host inspect.Reader, path, part, method string, args ...string) (answer string, ok bool) {
	signature := process.Flag(strings.Repeat("s", len(args)), len(args) > 0)
	out, err := process.Succeeded(host.Query(process.Command("busctl", "--system", "--auto-start=no", "--", "call", firewalldName, path, firewalldName+part, method, signature, args)))
	_, answer, _ = strings.Cut(strings.TrimSpace(out), " ")
	return strings.Trim(answer, `"`), err == nil && answer != ""
}

// askBus reports whether a zone has a setting, if the bus tells.
func (d firewalldDaemon) askBus(host inspect.Reader, zone string, s zoneSetting, saved bool) (has, answered bool) {
	if !d.onBus || s.method == "" {
		return false, false
	}
	path, part, args := firewalldPath, ".zone", slices.Concat([]string{zone}, s.parts)
	if saved {
		if path, answered = callFirewalld(host, firewalldPath+"/config", ".config", "getZoneByName", zone); !answered {
			return false, false
		}
		part, args = ".config.zone", s.parts
	}
	answer, answered := callFirewalld(host, path, part, "query"+s.method, args...)
	return answer == "true", answered
}
