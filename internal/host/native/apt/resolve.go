package apt

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// A request is one item of the name parameter.
type request struct {
	name, relation, version string
}

func parseRequests(specs []string) ([]request, error) {
	var wanted []request
	for _, spec := range specs {
		r := request{name: strings.TrimSpace(spec)}
		if name, version, ok := strings.Cut(r.name, ">="); ok {
			r = request{name, ">=", version}
		} else if name, version, ok := strings.Cut(r.name, "="); ok {
			r = request{name, "=", version}
		}
		if strings.HasPrefix(r.name, "-") || strings.Contains(r.version, "=") {
			return nil, fail.Errorf("invalid package spec: %s", spec)
		}
		wanted = append(wanted, r)
	}
	return wanted, nil
}

func (r request) String() string { return r.name + r.relation + r.version }

func (r request) accepts(version string) bool {
	switch r.relation {
	case "=":
		return version == r.version || glob.Match(r.version, version)
	case ">=":
		return compareVersions(version, r.version) >= 0
	}
	return true
}

// among returns the keys that r stands for. A pattern takes in foreign packages only if it has an architecture.
func (r request) among(db Database) []string {
	if !glob.HasWildcard(r.name) {
		return []string{db.key(r.name)}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(db)), func(name string) bool {
		return strings.Contains(name, ":") != strings.Contains(r.name, ":") || !glob.Match(r.name, name)
	})
}

// expand replaces each pattern by the available packages that it matches.
func expand(host inspect.Reader, wanted []request) (exact []request, err error) {
	var available string
	for _, r := range wanted {
		if !glob.HasWildcard(r.name) {
			exact = append(exact, r)
			continue
		}
		if available == "" {
			if available, err = process.Succeeded(host.Query(process.Command("apt-cache", "pkgnames"))); err != nil {
				return nil, err
			}
		}
		before := len(exact)
		pattern, _, _ := strings.Cut(r.name, ":")
		for name := range strings.FieldsSeq(available) {
			if glob.Match(pattern, name) {
				exact = append(exact, request{name + r.name[len(pattern):], r.relation, r.version})
			}
		}
		if len(exact) == before {
			return nil, fail.Errorf("No package(s) matching '%s' available", r.name)
		}
	}
	return exact, nil
}

// resolve returns what to ask apt-get to install. It consults apt's lists only where dpkg's cannot settle a request.
func (a apt) resolve(host inspect.Reader, db Database, wanted []request) (missing []string, err error) {
	var open []request
	var names []string
	for _, r := range wanted {
		if r.name == "" { // apt-cache would take it for a pattern that every package matches
			return nil, unavailable(r)
		}
		p := db[db.key(r.name)]
		// A pattern for the version asks for the newest that matches, whatever the state.
		newest := a.State == "latest" || glob.HasWildcard(r.version)
		if !p.Installed() || newest || !r.accepts(p.Version) {
			open, names = append(open, r), append(names, r.name)
		}
	}
	if open == nil {
		return nil, nil
	}
	out, err := process.Succeeded(host.Query(process.Command("apt-cache", process.Option("-t", a.Release), "policy", names)))
	if err != nil {
		return nil, err
	}
	offers := parsePolicy(out)
	for _, r := range open {
		p, o := db[db.key(r.name)], offers[db.key(r.name)]
		if o == nil {
			return nil, unavailable(r)
		}
		switch version := o.best(r); {
		case !p.Installed() && (a.OnlyUpgrade || a.State != "latest" && len(o.versions) == 0 && provided(host, r.name)):
		case version == "" && r.relation != "":
			return nil, fail.Errorf("no available installation candidate for %s", r)
		case p.Installed() && r.accepts(p.Version) && compareVersions(version, p.Version) == 0:
		case r.relation == "":
			missing = append(missing, r.name) // it may be virtual, which apt-get resolves
		default:
			missing = append(missing, r.name+"="+version)
		}
	}
	return missing, nil
}

func unavailable(r request) error {
	return fail.Errorf("No package matching '%s' is available", r.name)
}

// provided reports whether an installed package stands for a virtual one.
func provided(host inspect.Reader, virtual string) bool {
	out, _ := host.Query(process.Command("dpkg-query", "-W", "-f", "${db:Status-Status} ${Provides}\n")) // without an answer, apt-get decides
	for line := range strings.Lines(out.Stdout) {
		if words := strings.Fields(strings.ReplaceAll(line, ",", " ")); len(words) > 1 && words[0] == "installed" && slices.Contains(words[1:], virtual) {
			return true
		}
	}
	return false
}

// automatic returns the wanted packages that first came as another's dependency, and that autoremove might thus take.
func automatic(host inspect.Reader, db Database, wanted []request) (names []string) {
	if host.Env().UID() != 0 {
		return nil // only root can mark them
	}
	states, _ := host.ReadFile("/var/lib/apt/extended_states") // absent until something is marked
	marked := map[string]bool{}
	for paragraph := range paragraphs(states) {
		name := field(paragraph, "Package")
		if slices.ContainsFunc(wanted, func(r request) bool { return strings.HasPrefix(r.name, name) }) {
			marked[db.key(name+":"+field(paragraph, "Architecture"))] = field(paragraph, "Auto-Installed") == "1"
		}
	}
	for _, r := range wanted {
		if marked[db.key(r.name)] {
			names = append(names, r.name)
		}
	}
	return names
}
