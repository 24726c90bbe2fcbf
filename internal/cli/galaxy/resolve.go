package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// candidate is one version of a collection: installed, staged, or on a server.
type candidate struct {
	name, version   string
	dependencies    *value.Dict
	requiresAnsible string

	installed bool
	built     bool // from a source, by this install
	tree      string
	declared  string // the name in the metadata of one that is installed, whose folder has the last word

	server        *Server
	details       string // the URL that has the rest, until that has been read
	url, checksum string
	versionURL    string

	signatures []signature
	signed     bool // one of them has been found good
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

// resolver chooses versions by search. From a dead end it goes straight back to the last choice that had a part in it,
// since trying another version of anything else would cost a request and change nothing.
type resolver struct {
	*Installer
	ctx      context.Context
	fetched  map[Collection][]*candidate // from paths and URLs
	given    map[string]*candidate       // the same by name; each is the only candidate
	present  map[string]*candidate
	remote   map[string][]*candidate // newest first
	conflict []need                  // the first that nothing met
	tries    int
}

func newResolver(ctx context.Context, in *Installer) *resolver {
	return &resolver{
		Installer: in, ctx: ctx, fetched: map[Collection][]*candidate{}, given: map[string]*candidate{},
		present: map[string]*candidate{}, remote: map[string][]*candidate{},
	}
}

// maxTries bounds the search, which can take exponential time.
const maxTries = 100_000

func (r *resolver) resolve(wanted []Collection) ([]*candidate, error) {
	needs, err := r.needs(wanted, nil)
	if err != nil {
		return nil, err
	}
	chosen, blamed, err := r.search(nil, needs)
	if blamed == nil || err != nil {
		return chosen, err
	}
	lines := []string{"Failed to resolve the requested dependencies map. Could not satisfy the following requirements:"}
	for _, n := range r.conflict {
		lines = append(lines, n.String())
	}
	return nil, errors.New(strings.Join(lines, "\n"))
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

func needsOf(name string, needs []need) []need {
	return slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return n.name != name })
}

// search completes the choices so that they meet the needs. Where that cannot be done, it blames the collections of
// which another version might help.
func (r *resolver) search(chosen []*candidate, needs []need) (all []*candidate, blamed map[string]bool, err error) {
	open := ""
	for _, n := range needs {
		if at := slices.IndexFunc(chosen, func(c *candidate) bool { return c.name == n.name }); at < 0 {
			open = cmp.Or(open, n.name)
		} else if !satisfies(chosen[at].version, n.versions) {
			return nil, r.blame(needsOf(n.name, needs), map[string]bool{n.name: true}), nil
		}
	}
	if open == "" {
		return chosen, nil, nil
	}
	blamed = map[string]bool{}
	for c, err := range r.candidates(needsOf(open, needs)) {
		var more []need
		if r.tries++; r.tries > maxTries {
			err = errors.New("the versions of these collections conflict in too many ways to search: pin some of them")
		} else if err == nil {
			more, err = r.dependenciesOf(c)
		}
		if err != nil {
			return nil, nil, err
		}
		all, deeper, err := r.search(append(slices.Clip(chosen), c), slices.Concat(needs, more))
		if !deeper[open] {
			return all, deeper, err
		}
		maps.Copy(blamed, deeper)
	}
	delete(blamed, open)
	return nil, r.blame(needsOf(open, needs), blamed), nil
}

// blame adds the collections that the unmet needs come from.
func (r *resolver) blame(unmet []need, blamed map[string]bool) map[string]bool {
	if r.conflict == nil {
		r.conflict = unmet
	}
	for _, n := range unmet {
		if n.by != nil {
			blamed[n.by.name] = true
		}
	}
	return blamed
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

// candidates yields the versions that meet all the needs of one collection: what is installed, unless there is a reason
// to replace it, and then the newest first. It asks the servers no more than it must.
func (r *resolver) candidates(needs []need) iter.Seq2[*candidate, error] {
	first := needs[0]
	fits := func(c *candidate) bool {
		return c != nil && !slices.ContainsFunc(needs, func(n need) bool { return !satisfies(c.version, n.versions) })
	}
	return func(yield func(*candidate, error) bool) {
		given := r.given[first.name]
		have := cmp.Or(given, r.installed(first.name))
		if given == nil && r.forces(first.by) {
			have = nil
		}
		local := given != nil || r.Offline
		if fits(have) && (local || !r.Upgrade) && !yield(have, nil) || local {
			return
		}
		offered, err := r.offered(first)
		if err != nil {
			yield(nil, err)
			return
		}
		if r.Upgrade && have != nil {
			offered = newestFirst(append([]*candidate{have}, offered...))
		}
		early := r.Prereleases || slices.ContainsFunc(needs, func(n need) bool { return isPin(n.versions) })
		for _, c := range offered {
			if !fits(c) || isPrerelease(c.version) && !early && !c.installed {
				continue
			}
			err := c.complete(r.ctx)
			if (r.AnsibleVersion == "" || satisfies(r.AnsibleVersion, c.requiresAnsible)) && !yield(c, err) {
				return
			}
		}
	}
}

func newestFirst(candidates []*candidate) []*candidate {
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return compareVersions(b.version, a.version) })
	return candidates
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
	r.remote[n.name] = newestFirst(offered)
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
