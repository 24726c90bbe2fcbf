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
	"github.com/muster/muster/internal/wire/taskresult"
)

// ufw is a procedure because only ufw knows whether it has a rule already.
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

func ask(runner *module.Runner, args ...any) (string, error) {
	return process.Succeeded(runner.Host.Query(process.Command("ufw", args...)))
}

func (u ufw) Run(runner *module.Runner) error {
	if err := u.check(); err != nil {
		return err
	}
	status, err := ask(runner, "status", "verbose")
	if err != nil {
		return err
	}
	differences := u.settings(runner.Host, status)
	commands := []string{}
	for _, d := range differences {
		commands = append(commands, d.Action.(act.Run).String())
	}
	if err := runner.Apply(differences); err != nil {
		return err
	}
	if u.Rule != "" {
		c, err := u.applyRule(runner)
		if err != nil {
			return err
		}
		commands = append(commands, c.String())
	}
	if len(commands) > 0 && !runner.CheckMode() {
		status, err = ask(runner, "status", "verbose")
	}
	runner.Verified()
	runner.Return("commands", commands, "msg", strings.TrimSpace(status))
	return err
}

// setting reads ufw's own files, since its status leaves the settings out while it is off.
func setting(host inspect.Reader, path, name string) string {
	text, _ := host.ReadFile(path) // a setting that cannot be read differs
	_, rest, _ := strings.Cut(text, "\n"+name+"=")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, `"`)
}

func (u ufw) settings(host inspect.Reader, status string) (differences []module.Difference) {
	switch u.State {
	case "reloaded":
		differences = module.Needs(u.State, act.Command("ufw", "-f", "reload"))
	case "reset":
		differences = module.Needs(u.State, act.Command("ufw", "-f", "reset"))
	case "enabled", "disabled":
		differences = module.Attribute("enabled", strings.Contains(status, "Status: active"), new(u.State == "enabled"),
			act.Command("ufw", "-f", strings.TrimSuffix(u.State, "d")))
	}
	if direction := cmp.Or(u.Direction, "incoming"); u.Default != "" {
		chain := map[string]string{"incoming": "INPUT", "outgoing": "OUTPUT", "routed": "FORWARD"}[direction]
		policy := map[string]string{"ACCEPT": "allow", "DROP": "deny", "REJECT": "reject"}[setting(host, "/etc/default/ufw", "DEFAULT_"+chain+"_POLICY")]
		if u.State == "reset" {
			policy = ""
		}
		differences = append(differences, module.Attribute(direction, policy, &u.Default, act.Command("ufw", "default", u.Default, direction))...)
	}
	if level := setting(host, "/etc/ufw/ufw.conf", "LOGLEVEL"); u.Logging != "" && (u.Logging != "on" || level == "off") {
		differences = append(differences, module.Attribute("logging", level, &u.Logging, act.Command("ufw", "logging", u.Logging))...)
	}
	return differences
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

func storedRules(host inspect.Reader) (v4, v6 []string) {
	read := func(name string) []string {
		text, _ := host.ReadFile("/etc/ufw/" + name) // absent before the first rule
		return tuples(text)
	}
	return read("user.rules"), read("user6.rules")
}

func (u ufw) applyRule(runner *module.Runner) (process.Cmd, error) {
	place, err := u.place(runner)
	if err != nil {
		return process.Cmd{}, err
	}
	c := process.Command("ufw", process.Flag("--dry-run", runner.CheckMode()), process.Flag("route", u.Route), process.Flag("delete", u.Delete), process.Setting("insert", place),
		u.Rule, strings.Fields(u.Direction), process.Setting("on", u.Interface), process.Flag("in", u.InterfaceIn != ""), process.Setting("on", u.InterfaceIn),
		process.Flag("out", u.InterfaceOut != ""), process.Setting("on", u.InterfaceOut), process.Flag("log", u.Log), process.Setting("from", u.From), process.Setting("port", u.FromPort),
		process.Setting("to", u.To), process.Setting("port", u.ToPort), process.Setting("proto", u.Protocol), process.Setting("app", u.App), process.Setting("comment", u.Comment))
	v4, v6 := storedRules(runner.Host)
	out, err := process.Succeeded(runner.Run(c))
	if err != nil {
		return c, err
	}
	before, after := slices.Concat(v4, v6), slices.Concat(storedRules(runner.Host))
	if runner.CheckMode() && strings.Contains(out, "### RULES ###") {
		// A dry run prints the files that it would write: one, or both.
		switch after = tuples(out); {
		case strings.Count(out, "### RULES ###") == 2:
		case strings.Contains(out, ":ufw6-"):
			before = v6
		default:
			before = v4
		}
	}
	if !slices.Equal(before, after) {
		runner.Changed(taskresult.Change{What: "rules"})
	}
	return c, nil
}

// place returns the number to insert the rule at, or "" for the end.
func (u ufw) place(runner *module.Runner) (string, error) {
	if u.Insert == nil || u.Delete {
		return "", nil
	}
	if u.InsertFrom == "zero" {
		return strconv.Itoa(*u.Insert), nil
	}
	listing, err := ask(runner, "status", "numbered")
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
