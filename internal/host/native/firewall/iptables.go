// Package firewall holds the modules that filter packets.
package firewall

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
)

// Modules lists iptables and ufw.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewResource[iptables]("iptables", "Manage a rule, chain or policy in the running kernel."),
		module.NewStaged[ufw]("community.general.ufw", "Manage Ubuntu's firewall."),
		module.NewStaged[firewalld]("ansible.posix.firewalld", "Manage a zone of firewalld, or one of its settings.").WithReadAhead(),
	}
}

type iptables struct {
	Table       string `arg:"table" choices:"filter,nat,mangle,raw,security" default:"filter" doc:"The table."`
	Chain       string `arg:"chain" doc:"The chain."`
	State       string `arg:"state" choices:"absent,present" default:"present" doc:"Whether the rule should exist."`
	Action      string `arg:"action" choices:"append,insert" default:"append" doc:"Where a new rule goes."`
	Number      string `arg:"rule_num" doc:"With insert, its place."`
	Version     string `arg:"ip_version" choices:"ipv4,ipv6,both" default:"ipv4" doc:"The version of IP."`
	Policy      string `arg:"policy" choices:"ACCEPT,DROP,QUEUE,RETURN" doc:"Set a built-in chain's policy, and no rule."`
	Flush       bool   `arg:"flush" default:"false" doc:"Delete all rules of the chain, or of the table."`
	ManageChain bool   `arg:"chain_management" default:"false" doc:"Create the chain, or with no rule and state absent, delete it."`
	Numeric     bool   `arg:"numeric" default:"false" doc:"No effect: addresses are never looked up."`
	Wait        string `arg:"wait" doc:"Seconds to wait for another program's lock."`
	rule
}

func (iptables) Rules() param.Rules {
	return param.Rules{
		Exclusive: [][]string{{"set_dscp_mark", "set_dscp_mark_class"}, {"flush", "policy"}},
		If:        []param.If{{Name: "jump", Is: "TEE", Needs: []string{"gateway"}}, {Name: "flush", Is: false, Needs: []string{"chain"}}},
		By:        []param.By{{Name: "match_set", Needs: []string{"match_set_flags"}}},
	}
}

// chainState is what one of iptables and ip6tables has.
type chainState struct {
	program, policy string
	exists, hasRule bool
}

func (t iptables) command(program, verb string, args ...string) process.Cmd {
	return process.Command(program, process.Setting("-w", t.Wait), "-t", t.Table, verb, process.Flag(t.Chain, t.Chain != ""), args)
}

func (t iptables) Read(task *module.Task) (states []chainState, err error) {
	if t.LogPrefix+t.LogLevel != "" && t.Jump != "" && t.Jump != "LOG" {
		return nil, fail.Errorf("Logging options can only be used with the LOG jump target.")
	}
	for _, program := range slices.Concat(process.Flag("iptables", t.Version != "ipv6"), process.Flag("ip6tables", t.Version != "ipv4")) {
		task.Claim(program)
		out, err := task.Host.Query(t.command(program, "-S"))
		if err != nil || out.Code > 1 { // 1 is for a chain that does not exist
			_, err = process.Succeeded(out, err)
			return nil, err
		}
		s := chainState{program: program, exists: out.Code == 0}
		if words := strings.Fields(out.Stdout); len(words) > 2 && words[0] == "-P" {
			s.policy = words[2]
		}
		if rule := t.arguments(program); s.exists && rule != nil {
			if out, err = task.Host.Query(t.command(program, "-C", rule...)); err != nil {
				return nil, err
			}
			s.hasRule = out.Code == 0
		}
		states = append(states, s)
	}
	return states, nil
}

func (t iptables) Compare(states []chainState) (differences []module.Difference, err error) {
	for _, s := range states {
		if t.Policy != "" && s.policy == "" {
			return nil, fail.Errorf("Can't detect current policy")
		}
		differences = append(differences, module.About(s.program+" "+t.Chain, t.differences(s))...)
	}
	return differences, nil
}

func (t iptables) differences(s chainState) (differences []module.Difference) {
	rule, present := t.arguments(s.program), t.State == "present"
	switch {
	case t.Flush:
		return module.Needs("flushed", act.Run{Cmd: t.command(s.program, "-F")})
	case t.Policy != "":
		return module.Attribute("policy", s.policy, &t.Policy, act.Run{Cmd: t.command(s.program, "-P", t.Policy)})
	case !present && s.hasRule:
		return module.Needs("rule removed", act.Run{Cmd: t.command(s.program, "-D", rule...)})
	case !present && rule == nil && s.exists && t.ManageChain:
		return module.Removed(act.Run{Cmd: t.command(s.program, "-X")})
	case !present:
		return nil
	case !s.exists && t.ManageChain:
		differences = module.Created(act.Run{Cmd: t.command(s.program, "-N")})
	}
	if rule == nil || s.hasRule {
		return differences
	}
	add := t.command(s.program, "-A", rule...)
	if t.Action == "insert" {
		add = t.command(s.program, "-I", append(process.Flag(t.Number, t.Number != ""), rule...)...)
	}
	return append(differences, module.Needs("rule added", act.Run{Cmd: add})...)
}

func (t iptables) Report(r *module.Report[[]chainState]) {
	r.Return("ip_version", t.Version, "table", t.Table, "chain", nil, "flush", t.Flush, "state", t.State, "chain_management", t.ManageChain,
		"rule", strings.Join(t.words(r.Before[0].program), " "), "wait", nil)
	if t.Chain != "" {
		r.Return("chain", t.Chain)
	}
	if t.Wait != "" {
		r.Return("wait", t.Wait)
	}
}
