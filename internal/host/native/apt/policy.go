package apt

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// An offer is what apt's sources have of one package.
type offer struct {
	candidate string
	versions  []string // the newest first
}

func (o *offer) best(r request) string {
	choices := []string{o.candidate}
	if r.relation == "=" {
		choices = o.versions
	}
	if i := slices.IndexFunc(choices, r.accepts); i >= 0 {
		return choices[i]
	}
	return ""
}

// parsePolicy reads the output of apt-cache policy.
func parsePolicy(text string) map[string]*offer {
	offers, current := map[string]*offer{}, &offer{}
	for line := range strings.Lines(text) {
		switch words := strings.Fields(strings.TrimPrefix(line, " ***")); {
		case len(words) == 1 && line[0] != ' ':
			current = &offer{}
			offers[strings.TrimSuffix(words[0], ":")] = current
		case len(words) < 2:
		case words[0] == "Candidate:" && words[1] != "(none)":
			current.candidate = words[1]
		case isVersionRow(line):
			current.versions = append(current.versions, words[0])
		}
	}
	return offers
}

// isVersionRow goes by the indentation, since remarks such as "(phased 10%)" may follow the priority.
func isVersionRow(line string) bool {
	return strings.HasPrefix(line, " *** ") || len(line)-len(strings.TrimLeft(line, " ")) == 5
}

// Origins returns, for each package whose installed version a source has, the Origin that the source gives itself.
func (db Database) Origins(host inspect.Reader) (map[string]string, error) {
	indexes, err := process.Succeeded(host.Query(process.Command("apt-cache", "policy")))
	if err != nil || !strings.Contains(indexes, "o=") {
		return nil, err
	}
	out, err := process.Succeeded(host.Query(process.Command("apt-cache", "policy", slices.Collect(maps.Keys(db)))))
	origins := map[string]string{}
	var name, previous string
	for line := range strings.Lines(out) {
		if line[0] != ' ' {
			name = strings.TrimSuffix(line, ":\n")
		} else if strings.HasPrefix(previous, " ***") {
			_, index, _ := strings.Cut(strings.TrimLeft(line, " "), " ")
			_, rest, _ := strings.Cut(indexes, index+"     release ")
			release, _, _ := strings.Cut(rest, "\n")
			_, origin, _ := strings.Cut(","+release, ",o=")
			origins[name], _, _ = strings.Cut(origin, ",")
		}
		previous = line
	}
	return origins, err
}
