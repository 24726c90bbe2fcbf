package plan

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/digest"
	"github.com/muster/muster/internal/run/vars"
)

// Basis has the digests of all that a plan rests on, beside its hosts.
type Basis struct {
	// Sources are the files and folders of the project, and Files what is in them.
	Sources []string          `json:"sources"`
	Files   map[string]string `json:"files"`
	// Inventory has each host with its groups, and each group, with their variables.
	Inventory map[string]string `json:"inventory"`
	Variables string            `json:"variables"`
	// Outputs are the files that the plan itself was written to, which do not count.
	Outputs []string `json:"outputs,omitempty"`
}

// NoteInputs takes in the inventory and the extra variables, before any task has added to them. Their text goes through
// anywhere, which takes out what differs between the machines that may apply the plan.
func (b *Basis) NoteInputs(key []byte, m *vars.Manager, anywhere func(string) string) {
	sum := func(parts ...any) string { return Sum(key, anywhere(written(value.Of(parts)))) }
	b.Inventory, b.Variables = map[string]string{}, sum(m.Extra())
	for _, h := range m.Inventory.Hosts() {
		b.Inventory["the host "+h.Name] = sum(h.GroupNames(), h.Vars())
	}
	for _, g := range m.Inventory.Groups() {
		b.Inventory["the group "+g.Name] = sum(g.Vars())
	}
}

// written returns a value as text, unevaluated and whatever the order of its keys.
func written(v any) string {
	var parts []string
	switch v := v.(type) {
	case *value.Dict:
		for _, e := range v.Entries() {
			parts = append(parts, written(e.Key)+":"+written(e.Value))
		}
		slices.Sort(parts)
	case *value.List:
		parts = jinja.Map(v.Items, written)
	case *value.Template:
		return strconv.Quote(v.Text)
	default:
		return value.Repr(playbook.Unevaluated(v))
	}
	return "(" + strings.Join(parts, ",") + ")"
}

// NoteFiles takes in the files under the sources. Of those that lie in the working folder itself, where a plan and its
// logs are written too, only YAML, settings and the ones that are needed count.
func (b *Basis) NoteFiles(ctx context.Context, cfg *config.Config, key []byte, needed func(path string) bool) error {
	b.Files = map[string]string{}
	return digest.Each(ctx, cfg, b.Sources, func(path, sum string) {
		if absolute, _ := filepath.Abs(path); slices.Contains(b.Outputs, absolute) {
			return
		}
		if strings.Contains(path, "/") || needed(path) || slices.Contains([]string{".yml", ".yaml", ".cfg"}, filepath.Ext(path)) {
			b.Files[path] = Sum(key, sum)
		}
	})
}

// Changes names what is not as it was.
func (b *Basis) Changes(was *Basis) (changes []string) {
	for _, pair := range [][2]map[string]string{{was.Files, b.Files}, {was.Inventory, b.Inventory}} {
		all := maps.Clone(pair[0])
		maps.Copy(all, pair[1])
		for _, name := range slices.Sorted(maps.Keys(all)) {
			switch before, now := pair[0][name], pair[1][name]; {
			case before == "":
				changes = append(changes, name+" is new")
			case now == "":
				changes = append(changes, name+" is gone")
			case before != now:
				changes = append(changes, name+" has changed")
			}
		}
	}
	if b.Variables != was.Variables {
		changes = append(changes, "the extra variables have changed")
	}
	return changes
}
