package firewall

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/process"
)

// rule holds iptables' matches and targets. A leading ! inverts a match.
type rule struct {
	Protocol      string    `arg:"protocol" doc:"The protocol. In this and the other matches, a leading ! inverts."`
	Source        string    `arg:"source" doc:"The source address or network."`
	Destination   string    `arg:"destination" doc:"The destination address or network."`
	SourceRange   string    `arg:"src_range" doc:"A range of source addresses."`
	DestRange     string    `arg:"dst_range" doc:"A range of destination addresses."`
	SourcePort    string    `arg:"source_port" doc:"The source port, or first:last."`
	DestPort      string    `arg:"destination_port" doc:"The destination port, or first:last."`
	DestPorts     []string  `arg:"destination_ports" doc:"Several destination ports or ranges."`
	In            string    `arg:"in_interface" doc:"The interface that the packet came by."`
	Out           string    `arg:"out_interface" doc:"The interface that it will leave by."`
	Match         []string  `arg:"match" doc:"Extensions to load."`
	TCPFlags      *tcpFlags `arg:"tcp_flags" doc:"TCP flags to match."`
	Syn           string    `arg:"syn" choices:"ignore,match,negate" default:"ignore" doc:"Match the packets that open a TCP connection, or all others."`
	Fragment      string    `arg:"fragment" doc:"Match the later fragments of a packet; ! for the others."`
	States        []string  `arg:"ctstate" doc:"The states of the connection, such as NEW."`
	Set           string    `arg:"match_set" doc:"An ipset to match."`
	SetFlags      string    `arg:"match_set_flags" doc:"What to look up in it: src, dst, or two of those with a comma."`
	Limit         string    `arg:"limit" doc:"The highest rate that matches, such as 5/minute."`
	LimitBurst    string    `arg:"limit_burst" doc:"How many packets match before that applies."`
	UID           string    `arg:"uid_owner" doc:"The user who sent the packet."`
	GID           string    `arg:"gid_owner" doc:"The group that sent it."`
	ICMPType      string    `arg:"icmp_type" doc:"The ICMP type."`
	Comment       string    `arg:"comment" doc:"A comment, which is part of the rule."`
	Jump          string    `arg:"jump" doc:"The target."`
	Goto          string    `arg:"goto" doc:"A chain to go on in, with no return."`
	Gateway       string    `arg:"gateway" doc:"With TEE, where the copy goes."`
	LogPrefix     string    `arg:"log_prefix" doc:"Log the packet with this text."`
	LogLevel      string    `arg:"log_level" choices:"0,1,2,3,4,5,6,7,emerg,alert,crit,error,warning,notice,info,debug" doc:"Log the packet at this level."`
	RejectWith    string    `arg:"reject_with" doc:"Reject the packet with this answer."`
	ToSource      string    `arg:"to_source" doc:"With SNAT, the new source."`
	ToDestination string    `arg:"to_destination" doc:"With DNAT, the new destination."`
	ToPorts       string    `arg:"to_ports" doc:"The new port or ports."`
	DSCP          string    `arg:"set_dscp_mark" doc:"Set this DSCP mark."`
	DSCPClass     string    `arg:"set_dscp_mark_class" doc:"Set the mark of this DiffServ class."`
	Counters      string    `arg:"set_counters" doc:"The packets and bytes that the rule starts with."`
}

type tcpFlags struct {
	Examined []string `arg:"flags" doc:"The flags to look at."`
	Set      []string `arg:"flags_set" doc:"Those of them that must be set."`
}

func invertible(flag, argument string) []string {
	if rest, inverted := strings.CutPrefix(argument, "!"); inverted {
		return []string{"!", flag, strings.TrimSpace(rest)}
	}
	return process.Setting(flag, argument)
}

// extension returns args after the option that loads them, unless match has loaded them already.
func (r rule) extension(name string, args ...[]string) []string {
	all := slices.Concat(args...)
	if len(all) == 0 || slices.Contains(r.Match, name) {
		return all
	}
	return append([]string{"-m", name}, all...)
}

// arguments returns the rule for iptables.
func (r rule) arguments(program string) []string {
	if r.LogPrefix+r.LogLevel != "" {
		r.Jump = "LOG"
	}
	return r.words(program)
}

// words returns the rule in Ansible's order. iptables compares matches in order, so another would not find the
// rules that Ansible added.
func (r rule) words(program string) []string {
	args := slices.Concat(invertible("-p", r.Protocol), invertible("-s", r.Source), invertible("-d", r.Destination))
	for _, name := range r.Match {
		args = append(args, "-m", name)
	}
	if f := r.TCPFlags; f != nil && f.Examined != nil && f.Set != nil {
		args = append(args, "--tcp-flags", strings.Join(f.Examined, ","), strings.Join(f.Set, ","))
	}
	implied := func(target, by string) []string {
		if r.Jump != "" || by == "" {
			return nil
		}
		return []string{"-j", target}
	}
	states := r.extension("conntrack", process.Setting("--ctstate", strings.Join(r.States, ",")))
	if slices.Contains(r.Match, "state") && !slices.Contains(r.Match, "conntrack") {
		states = process.Setting("--state", strings.Join(r.States, ","))
	}
	icmp := invertible("--icmp-type", r.ICMPType)
	if program == "ip6tables" {
		icmp = invertible("--icmpv6-type", r.ICMPType)
	}
	args = slices.Concat(args, process.Setting("-j", r.Jump), process.Setting("--gateway", r.Gateway),
		process.Setting("--log-prefix", r.LogPrefix), process.Setting("--log-level", r.LogLevel), process.Setting("--to-destination", r.ToDestination),
		r.extension("multiport", process.Setting("--dports", strings.Join(r.DestPorts, ","))), process.Setting("--to-source", r.ToSource), process.Setting("-g", r.Goto),
		invertible("-i", r.In), invertible("-o", r.Out), process.Flag("!", strings.HasPrefix(r.Fragment, "!")), process.Flag("-f", r.Fragment != ""),
		process.Setting("-c", r.Counters), invertible("--source-port", r.SourcePort), invertible("--destination-port", r.DestPort), process.Setting("--to-ports", r.ToPorts),
		implied("DSCP", r.DSCP+r.DSCPClass), process.Setting("--set-dscp", r.DSCP), process.Setting("--set-dscp-class", r.DSCPClass),
		process.Flag("!", r.Syn == "negate"), process.Flag("--syn", r.Syn != "ignore"), states,
		r.extension("iprange", invertible("--src-range", r.SourceRange), invertible("--dst-range", r.DestRange)),
		r.extension("set", invertible("--match-set", r.Set), process.Flag(r.SetFlags, r.Set != "")),
		r.extension("limit", process.Setting("--limit", r.Limit), process.Setting("--limit-burst", r.LimitBurst)),
		r.extension("owner", invertible("--uid-owner", r.UID)), r.extension("owner", invertible("--gid-owner", r.GID)),
		implied("REJECT", r.RejectWith), process.Setting("--reject-with", r.RejectWith), icmp, r.extension("comment", process.Setting("--comment", r.Comment)))
	if len(args) == 0 {
		return nil
	}
	return args
}
