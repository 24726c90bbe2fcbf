package system

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
)

type capabilities struct {
	Path       string `arg:"path,required" aliases:"key" doc:"The program."`
	Capability string `arg:"capability,required" aliases:"cap" doc:"The capability. To be present it needs its sets too, as in cap_net_raw+ep."`
	State      string `arg:"state" choices:"absent,present" default:"present" doc:"Whether the file should have it."`
}

// parseCapabilities maps each capability in libcap's text form to its sets, such as "ep".
func parseCapabilities(text string) map[string]string {
	sets := map[string]string{}
	for clause := range strings.FieldsSeq(strings.ToLower(text)) {
		names, flags, _ := strings.Cut(strings.ReplaceAll(clause, "+", "="), "=")
		for name := range strings.SplitSeq(names, ",") {
			if name != "" || flags != "" {
				sets[name] = string(slices.Sorted(slices.Values([]byte(flags))))
			}
		}
	}
	return sets
}

func (c capabilities) Read(task *module.Task) (map[string]string, error) {
	if c.State == "present" && !strings.ContainsAny(c.Capability, "=+") {
		return nil, fail.Errorf("Couldn't find operator (one of: ('=', '-', '+'))")
	}
	path := task.Host.Env().Abs(c.Path)
	out, err := task.Host.Query(process.Command("getcap", path))
	if err == nil && (out.Code != 0 || out.Stderr != "") {
		err = out.Failf("Unable to get capabilities of %s", c.Path)
	}
	return parseCapabilities(strings.TrimPrefix(out.Stdout, path)), err
}

func (c capabilities) Compare(have map[string]string) ([]module.Difference, error) {
	want := maps.Clone(have)
	for name, flags := range parseCapabilities(c.Capability) {
		if want[name] = flags; c.State == "absent" {
			delete(want, name)
		}
	}
	text := func(sets map[string]string) string {
		var clauses []string
		for _, name := range slices.Sorted(maps.Keys(sets)) {
			clauses = append(clauses, name+"="+sets[name])
		}
		return strings.Join(clauses, " ")
	}
	argument := text(want)
	if len(want) == 0 {
		argument = "-r"
	}
	return module.Attribute("capabilities", text(have), new(text(want)), act.Command("setcap", argument, c.Path).Within(act.Scope{Attributes: []string{c.Path}})), nil
}

func (c capabilities) Report(r *module.Report[map[string]string]) {
	r.Return("state", c.State)
	if r.Changed() {
		r.Return("msg", "capabilities changed")
	}
}
