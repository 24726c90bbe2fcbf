package journal

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// followUfw has the kernel follow ufw's files. To disable it opens every chain, which is only for a ufw that is loaded.
const followUfw = `if grep -qi '^ENABLED=yes' /etc/ufw/ufw.conf; then ufw --force enable && ufw reload
elif iptables -n -L ufw-user-input >/dev/null 2>&1; then ufw disable; fi`

// addFirewall watches the firewall around a program that names one of its tools, even in a user's command, since a rule
// is the likeliest way to be locked out. It reports whether the program is that tool.
func (s *scope) addFirewall(host *inspect.Local, c process.Cmd) (understood bool) {
	line, program := strings.Join(c.Argv, " "), filepath.Base(c.Argv[0])
	for _, tool := range []string{"iptables", "ip6tables"} {
		if w := (watchedTable{kind: kindChain, how: tool}); strings.Contains(line, tool) {
			if _, err := w.read(host); err == nil { // or else the tool fails too
				s.tables, understood = append(s.tables, w), understood || program == tool
			}
		}
	}
	if strings.Contains(line, "ufw ") && host.Env().UID() == 0 && inspect.Which(host, "ufw") != "" {
		s.addScope(host, &act.Scope{Trees: []string{"/etc/ufw", "/etc/default/ufw"}})
		follow, _ := packCommand(host, process.Command("sh", "-c", `PATH=$PATH:/usr/sbin:/sbin; `+followUfw)) // it has no input to read
		s.notes, understood = append(s.notes, note{kindRefresh, "ufw", follow}), understood || program == "ufw"
	}
	return understood
}

// chains is the table of netfilter's chains, by tool, table and name. A row is the policy, which is "-" for a chain of
// the user's, and the rules. A built-in chain that does nothing is absent.
type chains struct{}

func (chains) read(host *inspect.Local, tool string) (rows, error) {
	saved, err := do(host, process.Command(tool+"-save"))
	r, prefix := rows{}, ""
	for line := range strings.Lines(saved) {
		switch words := fields(strings.Fields(line)); line[0] {
		case '*':
			prefix = tool + " " + words.at(0)[1:] + " "
		case ':':
			r[prefix+words.at(0)[1:]] = words.at(1) + "\n"
		case '-':
			r[prefix+words.at(1)] += line
		}
	}
	for name, row := range r {
		if row == "ACCEPT\n" {
			delete(r, name)
		}
	}
	return r, err
}

func (chains) describe(*step) string { return "restore" }

// restore leaves other chains alone, such as those of Docker and fail2ban. Each table changes in one step.
func (chains) restore(host *inspect.Local, steps []*step) error {
	sections := map[string]*[4]string{} // chains are declared, emptied, filled and deleted, in that order
	var tables []string
	for _, s := range steps {
		name := fields(strings.Fields(s.name))
		table, chain := name.at(1), name.at(2)
		if !slices.Contains(tables, table) {
			tables, sections[table] = append(tables, table), new([4]string)
		}
		policy, rules, _ := strings.Cut(s.before, "\n")
		section := sections[table]
		if section[1] += "-F " + chain + "\n"; s.before == "" && strings.HasPrefix(s.after, "-\n") {
			section[3] += "-X " + chain + "\n"
			continue
		}
		section[0] += ":" + chain + " " + cmp.Or(policy, "ACCEPT") + " [0:0]\n"
		section[2] += rules
	}
	var script strings.Builder
	for _, table := range tables {
		script.WriteString("*" + table + "\n" + strings.Join(sections[table][:], "") + "COMMIT\n")
	}
	_, err := do(host, process.Command(steps[0].how+"-restore", "--wait", "--noflush").WithStdin(script.String()))
	return err
}
