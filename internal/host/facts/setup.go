// Package facts describes a host under Ansible's names, and holds the setup module.
//
// It reads /proc, /sys, /etc and netlink, and starts a program only for what nothing else tells.
package facts

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
)

// Modules lists the setup module.
func Modules() module.Catalog {
	return module.Catalog{module.NewQuery[setup]("setup", "Gather facts about the host.").WithReadAhead().WithFacts()}
}

type setup struct {
	Subsets  []string `arg:"gather_subset" default:"all" doc:"The subsets to gather on top of min. A leading ! leaves one out."`
	Timeout  int      `arg:"gather_timeout" default:"10" doc:"Seconds to wait for a mount, a name server or a tool."`
	Filter   []string `arg:"filter" doc:"Return only the facts that match one of these shell patterns."`
	FactPath string   `arg:"fact_path,path" default:"/etc/ansible/facts.d" doc:"The folder of *.fact files that become ansible_local."`
	module.Python
}

func (s setup) Query(r *module.Task) error {
	if len(s.Subsets) == 0 {
		s.Subsets = []string{"all"}
	}
	chosen, err := choose(s.Subsets)
	if err != nil {
		return err
	}
	h := newHost(r.Host, "")
	h.ctx = r.Context()
	h.patience, h.factPath, h.interpreters = time.Duration(max(s.Timeout, 1))*time.Second, r.Host.Env().Abs(s.FactPath), []string{s.Find(r)}
	if s.Named == "" { // the first may be a wrapper that leads nowhere
		h.interpreters = append(h.interpreters, s.Candidates...)
	}
	all := h.gather(chosen, r.Warnf)
	all.Set("gather_subset", s.Subsets)
	all.Set("module_setup", true)
	r.Return("ansible_facts", filter(all, s.Filter))
	return r.Context().Err()
}

// gather runs collectors side by side. One that is stuck in the kernel is left behind, with a warning.
func (h *host) gather(chosen []collector, warnf func(string, ...any)) *value.Dict {
	pending := make([]chan *sheet, len(chosen))
	for i, c := range chosen {
		pending[i] = make(chan *sheet, 1)
		go func() { pending[i] <- c.run(h) }()
	}
	// Collectors bound their own waits by h.patience, and need a moment more to report what they have.
	deadline, cancel := context.WithTimeout(h.ctx, h.patience+time.Second)
	defer cancel()
	all := &value.Dict{}
	for i, c := range chosen {
		ctx := deadline
		if c.unhurried {
			ctx = h.ctx
		}
		s, ok := await(ctx, pending[i])
		if !ok {
			warnf("The %s facts are missing: gathering them took more than %s.", c.name, h.patience)
			continue
		}
		for _, warning := range s.warnings {
			warnf("%s", warning)
		}
		for name, v := range s.All() {
			all.Set(c.prefix()+strings.ReplaceAll(name, "-", "_"), v)
		}
	}
	return all
}

// await takes an answer that is ready even where ctx has ended.
func await[T any](ctx context.Context, answer chan T) (v T, ok bool) {
	select {
	case v = <-answer:
		return v, true
	case <-ctx.Done():
		if len(answer) == 0 {
			return v, false
		}
		return <-answer, true
	}
}

func filter(all *value.Dict, patterns []string) *value.Dict {
	if len(patterns) == 0 || slices.Contains(patterns, "") {
		return all
	}
	kept := &value.Dict{}
	for name, v := range all.All() {
		matches := func(pattern string) bool {
			return glob.Match(pattern, name) || glob.Match("ansible_"+pattern, name)
		}
		if slices.ContainsFunc(patterns, matches) {
			kept.Set(name, v)
		}
	}
	return kept
}

// Distribution returns the facts distribution, distribution_release and os_family.
func Distribution(r inspect.Reader) (name, release, family string) {
	d := newHost(r, "").distribution()
	return d.name, d.release, d.family()
}

// ServiceManager returns the fact service_mgr.
func ServiceManager(r inspect.Reader) string { return newHost(r, "").serviceManager() }

// SystemdBooted reports whether systemd is the running init.
func SystemdBooted(r inspect.Reader) bool { return newHost(r, "").systemdBooted() }

// FQDN returns the fact fqdn that a host has under a name.
func FQDN(r inspect.Reader, name string) string { return newHost(r, "").fqdn(name) }

// SELinuxEnabled reports whether the kernel runs with SELinux, enforcing or not.
func SELinuxEnabled(r inspect.Reader) bool { return newHost(r, "").selinuxEnabled() }
