package firewall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
)

type firewalld struct {
	State      string        `arg:"state,required" choices:"absent,disabled,enabled,present" doc:"enabled or disabled for a setting; present or absent for a zone."`
	Zone       string        `arg:"zone" doc:"The zone, if not the default one."`
	Permanent  bool          `arg:"permanent" default:"false" doc:"Change the saved configuration."`
	Immediate  bool          `arg:"immediate" default:"false" doc:"Change the running firewall too. Without permanent, that is all that changes."`
	Offline    bool          `arg:"offline" default:"false" doc:"Pass over immediate where firewalld does not run."`
	Timeout    int           `arg:"timeout" default:"0" doc:"Seconds after which the running firewall drops the setting."`
	Service    *string       `arg:"service" doc:"A service, by firewalld's name for it."`
	Port       *string       `arg:"port" doc:"A port or a range, and a protocol, as in 80/tcp."`
	Protocol   *string       `arg:"protocol" doc:"A protocol."`
	RichRule   *string       `arg:"rich_rule" doc:"A rule in firewalld's rich language."`
	Source     *string       `arg:"source" doc:"Addresses that belong to the zone."`
	Interface  *string       `arg:"interface" doc:"An interface that belongs to the zone, and so leaves any other."`
	ICMPBlock  *string       `arg:"icmp_block" doc:"A type of ICMP message to block."`
	Inversion  *bool         `arg:"icmp_block_inversion" doc:"Block the types that are not listed. false reverses state."`
	Masquerade *bool         `arg:"masquerade" doc:"Masquerade what leaves by the zone. false reverses state."`
	Forward    *bool         `arg:"forward" doc:"Forward between the zone's interfaces. false reverses state."`
	Forwards   []portForward `arg:"port_forward" doc:"One port to forward."`
	Target     *string       `arg:"target" choices:"default,ACCEPT,DROP,%%REJECT%%" doc:"What becomes of the packets that no rule takes."`
}

type portForward struct {
	Port     string `arg:"port,required" doc:"The port that packets come to."`
	Protocol string `arg:"proto,required" choices:"udp,tcp" doc:"Their protocol."`
	ToPort   string `arg:"toport,required" doc:"The port that they go to."`
	ToAddr   string `arg:"toaddr" doc:"The address that they go to, if not this host's."`
}

func (firewalld) Rules() param.Rules {
	return param.Rules{
		Exclusive: [][]string{strings.Fields("icmp_block icmp_block_inversion service protocol port port_forward rich_rule interface forward masquerade source target")},
		By:        []param.By{{Name: "interface", Needs: []string{"zone"}}, {Name: "target", Needs: []string{"zone"}}},
	}
}

// A zoneSetting is one thing that a zone has or lacks.
type zoneSetting struct {
	// option is firewall-cmd's word for it, as in --add-port, and text what follows that.
	option, text string
	// method is the word in the name of its query on the bus, if it has one, and parts are that query's arguments.
	method string
	parts  []string
	wanted bool
	// done is what Ansible says of a change to it.
	done string
}

// setting returns the one that the task is about, or nil.
func (f firewalld) setting(zone string) (*zoneSetting, error) {
	on := f.State == "enabled"
	listed := func(option, method, word, text string, parts ...string) (*zoneSetting, error) {
		return &zoneSetting{option, text, method, parts, on, fmt.Sprintf("Changed %s %s to %s", word, text, f.State)}, nil
	}
	moved := func(what string, wanted bool) string {
		return fmt.Sprintf(module.Either(wanted, "Added %s to zone %s", "Removed %s from zone %s"), what, zone)
	}
	switch {
	case f.Service != nil:
		return listed("service", "Service", "service", *f.Service, *f.Service)
	case f.Protocol != nil:
		return listed("protocol", "Protocol", "protocol", *f.Protocol, *f.Protocol)
	case f.RichRule != nil:
		return listed("rich-rule", "RichRule", "rich_rule", *f.RichRule, *f.RichRule)
	case f.ICMPBlock != nil:
		return listed("icmp-block", "IcmpBlock", "icmp-block", *f.ICMPBlock, *f.ICMPBlock)
	case f.Port != nil:
		port, protocol, _ := strings.Cut(strings.TrimSpace(*f.Port), "/")
		if protocol == "" {
			return nil, fail.Errorf("improper port format (missing protocol?)")
		}
		return listed("port", "Port", "port", port+"/"+protocol, port, protocol)
	case len(f.Forwards) > 1:
		return nil, fail.Errorf("Only one port forward supported at a time")
	case len(f.Forwards) == 1:
		p := f.Forwards[0]
		return listed("forward-port", "ForwardPort", "port_forward",
			fmt.Sprintf("port=%s:proto=%s:toport=%s:toaddr=%s", p.Port, p.Protocol, p.ToPort, p.ToAddr), p.Port, p.Protocol, p.ToPort, p.ToAddr)
	case f.Source != nil:
		return &zoneSetting{"source", *f.Source, "Source", []string{*f.Source}, on, moved(*f.Source, on)}, nil
	case f.Interface != nil: // NetworkManager may have the last word, and only firewall-cmd asks it
		return &zoneSetting{"interface", *f.Interface, "", nil, on, strings.Replace(moved(*f.Interface, on), "Added", "Changed", 1)}, nil
	case f.Inversion != nil:
		return &zoneSetting{"icmp-block-inversion", "", "IcmpBlockInversion", nil, on == *f.Inversion,
			"Changed icmp-block-inversion " + module.Either(*f.Inversion, "True", "False") + " to " + f.State}, nil
	case f.Masquerade != nil:
		return &zoneSetting{"masquerade", "", "Masquerade", nil, on == *f.Masquerade, moved("masquerade", on == *f.Masquerade)}, nil
	case f.Forward != nil:
		return &zoneSetting{"forward", "", "", nil, on == *f.Forward, moved("forward", on == *f.Forward)}, nil
	}
	return nil, nil
}

func (f firewalld) Stages(stages *module.Stages) error {
	if f.Offline && !f.Permanent {
		return fail.Errorf("offline cannot be enabled unless permanent changes are allowed")
	}
	daemon, err := findFirewalld(stages.Host)
	if err != nil {
		return err
	}
	f.Zone, f.Immediate = cmp.Or(f.Zone, daemon.defaultZone), !f.Permanent || f.Immediate && (daemon.runs || !f.Offline)
	if f.Immediate && !daemon.runs {
		return fail.Errorf("firewall is not currently running, unable to perform immediate actions without a running firewall daemon")
	}
	var said []string
	setting, err := f.setting(f.Zone)
	switch aboutZone := f.State == "present" || f.State == "absent"; {
	case err != nil:
	case setting != nil && aboutZone:
		err = fail.Errorf("absent and present state can only be used in zone level operations")
	case setting != nil:
		said, err = f.converge(stages, zoneMember{f, daemon, *setting}, setting.done)
	case f.Target == nil && !aboutZone:
	case f.Immediate:
		err = fail.Errorf("Zone operations must be permanent. Make sure you didn't set the 'permanent' flag to 'false' or the 'immediate' flag to 'true'.")
	case f.Target != nil && (f.State == "present" || f.State == "enabled"):
		said, err = f.converge(stages, zoneTarget{f.Zone, *f.Target, daemon}, "Set zone "+f.Zone+" target to "+*f.Target)
	case f.Target != nil:
		said, err = f.converge(stages, zoneTarget{f.Zone, "default", daemon}, "Reset zone "+f.Zone+" target to default")
	default:
		said, err = f.converge(stages, zoneItself{f.Zone, f.State == "present", daemon},
			module.Either(f.State == "present", "Added", "Removed")+" zone "+f.Zone+", Changed zone "+f.Zone+" to "+f.State)
	}
	if err == nil {
		stages.Return("msg", strings.Join(append(said, process.Flag("(offline operation: only on-disk configs were altered)", !daemon.runs)...), ", "))
	}
	return err
}

// converge returns the parts of Ansible's message.
func (f firewalld) converge(stages *module.Stages, r module.Resource[[]module.Difference], done string) ([]string, error) {
	report, err := module.Converge(stages, r)
	if err != nil {
		return nil, err
	}
	where := module.Either(f.Permanent, module.Either(f.Immediate, "Permanent and Non-Permanent(immediate)", "Permanent"), "Non-permanent")
	return append([]string{where + " operation"}, process.Flag(done, report.Changed())...), nil
}

// zoneMember is the resource of a setting, in the running firewall and in the saved one.
type zoneMember struct {
	firewalld firewalld
	firewalldDaemon
	zoneSetting
}

func (m zoneMember) command(zone, verb string, saved bool) process.Cmd {
	option := "--" + verb + "-" + m.option
	if option == "--remove-service" && !m.runs { // there, the short option is that of another program
		option += "-from-zone"
	}
	if m.text != "" {
		option += "=" + strings.TrimSuffix(m.text, ":toaddr=")
	}
	return m.client(saved, "--zone="+zone, option)
}

func (m zoneMember) Read(task *module.Task) (differences []module.Difference, _ error) {
	f, verb := m.firewalld, "remove"
	if m.wanted {
		verb = module.Either(m.option == "interface", "change", "add")
	}
	for _, saved := range []bool{false, true} {
		if saved && !f.Permanent || !saved && !f.Immediate {
			continue
		}
		has, err := m.has(task.Host, saved)
		if err != nil {
			return nil, err
		} else if has == m.wanted {
			continue
		}
		name := strings.TrimSpace(m.option+" "+m.text) + " in zone " + f.Zone
		change := m.command(f.Zone, verb, saved)
		var action act.Action = editSaved(change)
		if !saved {
			action = m.switchOver(task.Host, name, change)
		} else if m.option == "interface" && inspect.Exists(task.Host, "/run/NetworkManager") {
			action = act.Run{Cmd: change} // which may change a connection's profile
		}
		differences = append(differences, module.Difference{
			Subject: name, What: module.Either(saved, "saved", "in force"), Before: has, After: m.wanted, Action: action,
		})
	}
	return differences, nil
}

func (m zoneMember) has(host inspect.Reader, saved bool) (bool, error) {
	if has, answered := m.askBus(host, m.firewalld.Zone, m.zoneSetting, saved); answered {
		return has, nil
	}
	const no, unknownService = 1, 101
	out, err := host.Query(m.command(m.firewalld.Zone, "query", saved))
	if err == nil && !slices.Contains([]int{0, no, unknownService}, out.Code) {
		err = firewalldFailure(out)
	}
	return out.Code == 0, err
}

// switchOver changes the running firewall.
func (m zoneMember) switchOver(host inspect.Reader, name string, change process.Cmd) act.Action {
	zone, timeout := m.firewalld.Zone, m.firewalld.Timeout
	back := m.command(zone, module.Either(m.wanted, "remove", "add"), false)
	if m.wanted && m.option == "interface" {
		if former, err := process.Succeeded(host.Query(m.client(false, "--get-zone-of-interface="+m.text))); err == nil {
			back = m.command(strings.TrimSpace(former), "change", false)
		}
	}
	if m.wanted && timeout > 0 && !slices.Contains([]string{"interface", "source", "icmp-block-inversion"}, m.option) {
		change.Argv = append(change.Argv, fmt.Sprint("--timeout=", timeout))
	}
	return act.Switch{Run: act.Run{Cmd: change}, Name: name, Ask: m.command(zone, "query", false), Back: back}
}

// zoneTarget is the resource of what a zone does by default.
type zoneTarget struct {
	zone, target string
	firewalldDaemon
}

func (z zoneTarget) Read(task *module.Task) ([]module.Difference, error) {
	have, err := z.ask(task.Host, "--zone="+z.zone, "--get-target")
	if have == "REJECT" { // as firewall-cmd has it since version 1
		have = "%%REJECT%%"
	}
	return module.About("zone "+z.zone, module.Attribute("target", have, &z.target, editSaved(z.client(true, "--zone="+z.zone, "--set-target="+z.target)))), err
}

// zoneItself is the resource of a zone's being there.
type zoneItself struct {
	zone   string
	wanted bool
	firewalldDaemon
}

func (z zoneItself) Read(task *module.Task) ([]module.Difference, error) {
	zones, err := z.ask(task.Host, "--get-zones")
	switch exists := slices.Contains(strings.Fields(zones), z.zone); {
	case err != nil || exists == z.wanted:
		return nil, err
	case exists:
		return module.About("zone "+z.zone, module.Removed(editSaved(z.client(true, "--delete-zone="+z.zone)))), nil
	}
	return module.About("zone "+z.zone, module.Created(editSaved(z.client(true, "--new-zone="+z.zone)))), nil
}
