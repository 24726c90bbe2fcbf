package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/value"
)

// candidate is one version of a collection: installed, staged, or on a server.
type candidate struct {
	name, version   string
	dependencies    *value.Dict
	requiresAnsible string

	installed bool
	tree      string

	server        *Server
	details       string // the URL that has the rest, until that has been read
	url, checksum string

	rejected bool // what it needs cannot be had
}

func (c *candidate) String() string { return c.name + ":" + c.version }

// need is a range of versions that the user, or a candidate, asks for.
type need struct {
	name, versions, server string
	by                     *candidate
}

func (n need) String() string {
	why := "direct request"
	if n.by != nil {
		why = "dependency of " + n.by.String()
	}
	return fmt.Sprintf("* %s:%s (%s)", n.name, cmp.Or(n.versions, anyVersion), why)
}

// resolver chooses versions. It takes the best of each, and starts again whenever a later need contradicts an earlier
// choice, knowing that need or having rejected the candidate that it came from. So each round knows more, and it ends.
type resolver struct {
	*Installer
	ctx      context.Context
	fetched  map[Collection][]*candidate // from paths and URLs
	given    map[string]*candidate       // the same by name; each is the only candidate
	present  map[string]*candidate
	remote   map[string][]*candidate // newest first
	learnt   []need
	conflict []need // the first that had no solution
}

func newResolver(ctx context.Context, in *Installer) *resolver {
	return &resolver{
		Installer: in, ctx: ctx, fetched: map[Collection][]*candidate{}, given: map[string]*candidate{},
		present: map[string]*candidate{}, remote: map[string][]*candidate{},
	}
}

func (r *resolver) resolve(wanted []Collection) ([]*candidate, error) {
	roots, err := r.needs(wanted, nil)
	for err == nil {
		var chosen []*candidate
		var done bool
		if chosen, done, err = r.attempt(slices.Clone(roots)); done {
			return chosen, nil
		}
	}
	return nil, err
}

func (r *resolver) needs(wanted []Collection, by *candidate) (needs []need, err error) {
	for _, want := range wanted {
		if want.Type == "galaxy" {
			needs = append(needs, need{want.Name, want.Version, want.Server, by})
			continue
		}
		if r.fetched[want] == nil {
			if r.fetched[want], err = r.fetchCollections(r.ctx, want); err != nil {
				return nil, err
			}
		}
		for _, c := range r.fetched[want] {
			// What comes from git may have changed without a new version.
			if have := r.installed(c.name); have != nil && want.Type != "git" && have.version == c.version && !r.forces(by) {
				c = have
			}
			r.given[c.name], needs = c, append(needs, need{name: c.name, versions: c.version, by: by})
		}
	}
	return needs, nil
}

func (r *resolver) forces(by *candidate) bool { return r.ForceDependencies || r.Force && by == nil }

func (r *resolver) installed(name string) *candidate {
	for _, dir := range append([]string{r.Dir}, r.Elsewhere...) {
		if r.present[name] == nil {
			r.present[name] = findCollection(dir, name)
		}
	}
	return r.present[name]
}

func (r *resolver) attempt(queue []need) (chosen []*candidate, done bool, err error) {
	for i := 0; i < len(queue); i++ {
		n := queue[i]
		if at := slices.IndexFunc(chosen, func(c *candidate) bool { return c.name == n.name }); at >= 0 {
			if !satisfies(chosen[at].version, n.versions) {
				r.learnt = append(r.learnt, n)
				return nil, false, nil
			}
			continue
		}
		needs := slices.DeleteFunc(slices.Concat(queue, r.learnt), func(other need) bool { return other.name != n.name })
		c, err := r.best(needs)
		if err != nil {
			return nil, false, err
		} else if c == nil {
			return nil, false, r.backOff(needs)
		}
		more, err := r.dependenciesOf(c)
		if err != nil {
			return nil, false, err
		}
		chosen, queue = append(chosen, c), append(queue, more...)
	}
	return chosen, true, nil
}

func (r *resolver) dependenciesOf(c *candidate) ([]need, error) {
	if r.NoDependencies {
		return nil, nil
	}
	var wanted []Collection
	for name, version := range c.dependencies.All() {
		want, err := ParseCollection(value.DictOf("name", name, "version", version))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
		wanted = append(wanted, want)
	}
	return r.needs(wanted, c)
}

// backOff rejects the last candidate that has a part in needs which nothing meets.
func (r *resolver) backOff(needs []need) error {
	if r.conflict == nil {
		r.conflict = needs
	}
	for _, n := range slices.Backward(needs) {
		if n.by != nil {
			n.by.rejected = true
			r.learnt = slices.DeleteFunc(r.learnt, func(learnt need) bool { return learnt.by == n.by })
			return nil
		}
	}
	lines := []string{"Failed to resolve the requested dependencies map. Could not satisfy the following requirements:"}
	for _, n := range slices.Concat(r.conflict, needs) {
		if !slices.Contains(lines, n.String()) {
			lines = append(lines, n.String())
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// best returns the candidate to prefer among those that meet all the needs of one collection, or nil.
func (r *resolver) best(needs []need) (*candidate, error) {
	first := needs[0]
	fits := func(c *candidate) bool {
		return c != nil && !c.rejected && !slices.ContainsFunc(needs, func(n need) bool { return !satisfies(c.version, n.versions) })
	}
	if c := r.given[first.name]; c != nil {
		if !fits(c) {
			c = nil
		}
		return c, nil
	}
	have := r.installed(first.name)
	if !fits(have) || r.forces(first.by) {
		have = nil
	}
	if r.Offline || have != nil && !r.Upgrade {
		return have, nil
	}
	offered, err := r.offered(first)
	pinned := slices.ContainsFunc(needs, func(n need) bool { return isPin(n.versions) })
	for _, c := range offered {
		if have != nil && compareVersions(c.version, have.version) <= 0 {
			break
		}
		if !fits(c) || isPrerelease(c.version) && !r.Prereleases && !pinned {
			continue
		}
		if err := c.complete(r.ctx); err != nil {
			return nil, err
		}
		if r.AnsibleVersion == "" || satisfies(r.AnsibleVersion, c.requiresAnsible) {
			return c, nil
		}
	}
	return have, err
}

// offered returns the versions that the servers have. Of two equal ones, the earlier server's comes first.
func (r *resolver) offered(n need) ([]*candidate, error) {
	if known, ok := r.remote[n.name]; ok {
		return known, nil
	}
	var offered []*candidate
	for _, server := range r.serversFor(n.server) {
		versions, err := versionsOn(r.ctx, server, n.name)
		if err != nil && !errors.Is(err, errNotFound) {
			// Going on to the next server would let a public collection stand in for a private one of the same name.
			return nil, err
		}
		offered = append(offered, versions...)
	}
	slices.SortStableFunc(offered, func(a, b *candidate) int { return compareVersions(b.version, a.version) })
	r.remote[n.name] = offered
	return offered, nil
}

func (r *resolver) serversFor(name string) []*Server {
	if name == "" {
		return r.Servers
	}
	for _, server := range r.Servers {
		if server.Name == name || strings.TrimSuffix(server.URL, "/") == strings.TrimSuffix(name, "/") {
			return []*Server{server}
		}
	}
	return []*Server{{Name: name, URL: name, Insecure: r.Servers[0].Insecure, Timeout: r.Servers[0].Timeout}}
}
