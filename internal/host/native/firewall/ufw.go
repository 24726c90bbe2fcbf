package firewall

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
)

type ufw struct {
	State        string `arg:"state" choices:"enabled,disabled,reloaded,reset" doc:"Whether the firewall is on, now and at boot. reset deletes all rules."`
	Default      string `arg:"default" aliases:"policy" choices:"allow,deny,reject" doc:"The policy for a direction."`
	Logging      string `arg:"logging" choices:"full,high,low,medium,off,on" doc:"How much to log."`
	Direction    string `arg:"direction" choices:"in,incoming,out,outgoing,routed" doc:"The direction of the rule or the policy."`
	Rule         string `arg:"rule" choices:"allow,deny,limit,reject" doc:"What a rule does."`
	Delete       bool   `arg:"delete" default:"false" doc:"Delete the rule."`
	Route        bool   `arg:"route" default:"false" doc:"The rule is for forwarded packets."`
	Insert       *int   `arg:"insert" doc:"The place of a new rule, from 1."`
	InsertFrom   string `arg:"insert_relative_to" choices:"zero,first-ipv4,last-ipv4,first-ipv6,last-ipv6" default:"zero" doc:"The rule that insert counts from."`
	Interface    string `arg:"interface" aliases:"if" doc:"The interface, in the rule's direction."`
	InterfaceIn  string `arg:"interface_in" aliases:"if_in" doc:"The interface that packets come by."`
	InterfaceOut string `arg:"interface_out" aliases:"if_out" doc:"The interface that they leave by."`
	Log          bool   `arg:"log" default:"false" doc:"Log the connections that match."`
	From         string `arg:"from_ip" aliases:"from,src" default:"any" doc:"The source address."`
	FromPort     string `arg:"from_port" doc:"The source port."`
	To           string `arg:"to_ip" aliases:"dest,to" default:"any" doc:"The destination address."`
	ToPort       string `arg:"to_port" aliases:"port" doc:"The destination port."`
	Protocol     string `arg:"proto" aliases:"protocol" choices:"ah,any,esp,ipv6,tcp,udp,gre,igmp,vrrp" doc:"The protocol."`
	App          string `arg:"name" aliases:"app" doc:"An application's profile, in place of ports."`
	Comment      string `arg:"comment" doc:"The rule's comment."`
}

func (ufw) Rules() param.Rules {
	return param.Rules{
		Exclusive: [][]string{{"name", "proto", "logging"}, {"direction", "interface_in"}, {"direction", "interface_out"}},
		OneOf:     [][]string{{"state", "default", "rule", "logging"}},
		By:        []param.By{{Name: "interface", Needs: []string{"direction"}}},
	}
}

func (u ufw) check() error {
	switch short := u.Direction == "in" || u.Direction == "out"; {
	case u.Default != "" && short:
		return fail.Errorf(`For default, direction must be one of "outgoing", "incoming" and "routed", or direction must not be specified.`)
	case u.Rule != "" && u.Direction != "" && !short:
		return fail.Errorf(`For rules, direction must be one of "in" and "out", or direction must not be specified.`)
	case u.Rule != "" && !u.Route && u.InterfaceIn != "" && u.InterfaceOut != "":
		return fail.Errorf("Only route rules can combine interface_in and interface_out")
	}
	return nil
}

func ask(host inspect.Reader, args ...any) (string, error) {
	return process.Succeeded(host.Query(process.Command("ufw", args...)))
}

// Stages has the settings come first, since a reset takes the rules away.
func (u ufw) Stages(stages *module.Stages) error {
	if err := u.check(); err != nil {
		return err
	}
	settings, err := module.Converge(stages, ufwSettings{u})
	if err != nil {
		return err
	}
	status, changed, commands := settings.Before.status, settings.Changed(), []string{}
	for _, d := range settings.Differences {
		commands = append(commands, d.Action.(act.Run).String())
	}
	if u.Rule != "" {
		rule, err := module.Converge(stages, ufwRule{u})
		if err != nil {
			return err
		}
		changed, commands = changed || rule.Changed(), append(commands, u.ruleCommand(rule.Before.place, stages.CheckMode()).String())
	}
	if changed && !stages.CheckMode() {
		status, err = ask(stages.Host, "status", "verbose")
	}
	stages.Return("commands", commands, "msg", strings.TrimSpace(status))
	return err
}

// ufwSettings is the resource of all but the rules.
type ufwSettings struct{ ufw }

type ufwState struct{ status, policy, level string }

func (u ufwSettings) direction() string { return cmp.Or(u.Direction, "incoming") }

func (u ufwSettings) Read(task *module.Task) (have ufwState, err error) {
	chain := map[string]string{"incoming": "INPUT", "outgoing": "OUTPUT", "routed": "FORWARD"}[u.direction()]
	have.policy = map[string]string{"ACCEPT": "allow", "DROP": "deny", "REJECT": "reject"}[setting(task.Host, "/etc/default/ufw", "DEFAULT_"+chain+"_POLICY")]
	have.level = setting(task.Host, "/etc/ufw/ufw.conf", "LOGLEVEL")
	have.status, err = ask(task.Host, "status", "verbose")
	return have, err
}

// setting reads ufw's own files, since its status leaves the settings out while it is off.
func setting(host inspect.Reader, path, name string) string {
	text, _ := host.ReadFile(path) // a setting that cannot be read differs
	_, rest, _ := strings.Cut(text, "\n"+name+"=")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, `"`)
}

func (u ufwSettings) Compare(have ufwState) (differences []module.Difference, _ error) {
	switch u.State {
	case "reloaded":
		differences = module.Needs(u.State, act.Command("ufw", "-f", "reload"))
	case "reset":
		differences = module.Needs(u.State, act.Command("ufw", "-f", "reset"))
	case "enabled", "disabled":
		differences = module.Attribute("enabled", strings.Contains(have.status, "Status: active"), new(u.State == "enabled"),
			act.Command("ufw", "-f", strings.TrimSuffix(u.State, "d")))
	}
	if u.State == "reset" {
		have.policy = ""
	}
	if u.Default != "" {
		differences = append(differences, module.Attribute(u.direction(), have.policy, &u.Default, act.Command("ufw", "default", u.Default, u.direction()))...)
	}
	if u.Logging != "" && (u.Logging != "on" || have.level == "off") {
		differences = append(differences, module.Attribute("logging", have.level, &u.Logging, act.Command("ufw", "logging", u.Logging))...)
	}
	return differences, nil
}

// tuples returns the lines in which ufw records its rules.
func tuples(text string) (found []string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "### tuple ###") {
			found = append(found, line)
		}
	}
	return found
}

// ufwRule is the resource of one rule. Only ufw knows how it would record that, so it is asked for a dry run.
type ufwRule struct{ ufw }

// ruleLists has the rules for IPv4 and for IPv6, as they are and as the command would leave them.
type ruleLists struct {
	place         string
	before, after [2][]string
}

func (u ufwRule) Read(task *module.Task) (have ruleLists, err error) {
	if have.place, err = u.place(task.Host); err != nil {
		return have, err
	}
	for i, name := range []string{"user.rules", "user6.rules"} {
		text, _ := task.Host.ReadFile("/etc/ufw/" + name) // absent before the first rule
		have.before[i] = tuples(text)
	}
	have.after = have.before
	out, err := process.Succeeded(task.Host.Query(u.ruleCommand(have.place, true)))
	// It prints a whole file each time that it would write one, which for an application is once for each of its ports.
	for _, file := range strings.Split(out, "*filter\n")[1:] {
		if strings.Contains(file, ":ufw6-") {
			have.after[1] = tuples(file)
		} else {
			have.after[0] = tuples(file)
		}
	}
	return have, err
}

func (u ufwRule) Compare(have ruleLists) ([]module.Difference, error) {
	if slices.EqualFunc(have.before[:], have.after[:], slices.Equal) {
		return nil, nil
	}
	return module.Needs("rules", act.Run{Cmd: u.ruleCommand(have.place, false)}), nil
}

func (u ufw) ruleCommand(place string, dryRun bool) process.Cmd {
	return process.Command("ufw", process.Flag("--dry-run", dryRun), process.Flag("route", u.Route), process.Flag("delete", u.Delete), process.Setting("insert", place),
		u.Rule, strings.Fields(u.Direction), process.Setting("on", u.Interface), process.Flag("in", u.InterfaceIn != ""), process.Setting("on", u.InterfaceIn),
		process.Flag("out", u.InterfaceOut != ""), process.Setting("on", u.InterfaceOut), process.Flag("log", u.Log), process.Setting("from", u.From), process.Setting("port", u.FromPort),
		process.Setting("to", u.To), process.Setting("port", u.ToPort), process.Setting("proto", u.Protocol), process.Setting("app", u.App), process.Setting("comment", u.Comment))
}

// place returns the number to insert the rule at, or "" for the end.
func (u ufw) place(host inspect.Reader) (string, error) {
	if u.Insert == nil || u.Delete {
		return "", nil
	}
	if u.InsertFrom == "zero" {
		return strconv.Itoa(*u.Insert), nil
	}
	listing, err := ask(host, "status", "numbered")
	var last, lastV4 int
	for line := range strings.Lines(listing) {
		if strings.HasPrefix(line, "[") {
			if last++; !strings.Contains(line, "(v6)") && !strings.Contains(line, "::") {
				lastV4 = last
			}
		}
	}
	place := *u.Insert + map[string]int{"first-ipv4": 1, "last-ipv4": max(lastV4, 1), "first-ipv6": lastV4 + 1, "last-ipv6": max(last, lastV4+1)}[u.InsertFrom]
	if place > last {
		return "", err
	}
	return strconv.Itoa(place), err
}
