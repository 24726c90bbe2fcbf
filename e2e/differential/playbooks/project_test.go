package playbooks

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/e2e/differential"
)

// feature is something that a project may use. Each project has only some, so that they meet often enough in few tasks.
type feature int

const (
	blocks feature = iota
	handlers
	includes
	roles
	tags
	loops
	batches
	runOnce
	delegation
	moduleDefaults
	metas
	failures
	fatalErrors
	tolerance
	unreachables
	checkMode
	layers
	lookups
	regrouping
	richInventory
	// ownPace is the strategies free and host_pinned. What one host sees of another is a race there, so is left out.
	ownPace
	forks
	features
)

// oneIn is how rare a feature is, where that is not one project in three.
var oneIn = map[feature]int{
	blocks: 2, roles: 2, failures: 2, layers: 2, handlers: 2,
	moduleDefaults: 5, tolerance: 6, fatalErrors: 5, unreachables: 5, checkMode: 6, regrouping: 5, ownPace: 6, forks: 8, tags: 4,
}

// generator makes one project.
type generator struct {
	random *rand.Rand
	has    [features]bool
	files  *node
	args   *node
	hosts  []string
	groups []string
	// budget is how many more tasks there may be, and serial the number of the last name that was made up.
	budget, serial int
}

func generate(random *rand.Rand) *node {
	g := &generator{random: random, args: text(argumentsFile, "site.yml").need(), budget: 3 + random.IntN(5)}
	for f := range features {
		g.has[f] = g.oneIn(cmp.Or(oneIn[f], 3))
	}
	// With more forks, or none in step, the order in which hosts join a group is a race.
	g.has[regrouping] = g.has[regrouping] && !g.has[forks] && !g.has[ownPace]
	g.has[runOnce] = g.has[runOnce] && !g.has[ownPace] // listed: freeRunOnce
	g.files = dict("", g.args)
	g.inventory()
	g.options()
	site := list("site.yml").need()
	g.files.add(site)
	for first := true; first || g.budget > 0 && len(site.children) < 3; first = false {
		if g.when(includes, 6) {
			file := g.name(g.pick("", "plays/")+"play") + ".yml"
			g.files.add(list(file, g.play(path.Dir(file))))
			site.add(dict("", leaf("import_playbook", file).need(), g.vars("vars", "import"), g.tags(), g.maybe(4, g.condition("when"))))
		} else {
			site.add(g.play("."))
		}
	}
	// The last play shows who is left, and with what.
	if g.oneIn(2) {
		site.add(dict("", leaf("hosts", "all").need(), list("tasks", dict("", g.probe(place{}), leaf("tags", "always")))))
	}
	if g.has[ownPace] {
		keepRolesPrivate(g.files)
	}
	return g.files
}

// keepRolesPrivate takes from each role that comes in during a play what it would give to all hosts, when the first one
// gets there: its handlers, and the variables that an import makes public.
func keepRolesPrivate(project *node) {
	for _, s := range sites(project) {
		switch {
		case !s.within("include_role", "include_tasks"):
		case s.key == "import_role":
			s.set("public", "false")
		case strings.Contains(s.key, "/handlers/"):
			s.children = nil
		}
	}
}

func (g *generator) oneIn(n int) bool { return g.random.IntN(n) == 0 }

// when is true now and then, in a project that has a feature.
func (g *generator) when(f feature, oneIn int) bool { return g.has[f] && g.oneIn(oneIn) }

func (g *generator) pick(choices ...string) string { return differential.Pick(g.random, choices...) }

func (g *generator) maybe(oneIn int, n *node) *node {
	if g.oneIn(oneIn) {
		return n
	}
	return nil
}

// keyword returns one of some values now and then, in a project that has a feature.
func (g *generator) keyword(f feature, oneIn int, key string, choices ...string) *node {
	if g.when(f, oneIn) {
		return leaf(key, g.pick(choices...))
	}
	return nil
}

// name makes up a name that nothing else has.
func (g *generator) name(stem string) string {
	g.serial++
	return fmt.Sprint(stem, g.serial)
}

func (g *generator) host() string { return g.pick(g.hosts...) }

func (g *generator) options() {
	option := func(f feature, oneIn int, flag string, choices ...string) {
		if g.when(f, oneIn) {
			g.args.add(leaf("", strings.TrimSpace(flag+" "+g.pick(choices...))))
		}
	}
	option(tags, 2, "--tags", "red", "blue", "red,blue", "tagged", "untagged", "all,never", "red,untagged", "never")
	option(tags, 3, "--skip-tags", "red", "blue", "untagged", "never")
	if !g.has[handlers] && !g.has[roles] { // listed: skippedAlways
		option(tags, 4, "--skip-tags", "always", "tagged")
	}
	option(checkMode, 2, "--check", "")
	option(checkMode, 4, "--diff", "")
	if !g.has[tolerance] { // listed: lateTolerance
		option(handlers, 10, "--force-handlers", "")
	}
	option(forks, 1, "--forks", "2", "5")
	option(richInventory, 3, "--limit", strings.ReplaceAll(g.pattern(), "localhost", "h1")) // listed: limitedToLocalhost
	option(batches, 8, "--limit", "!"+g.host())
	option(layers, 8, "-e", "a=extra", `{"d":{"extra":1,"in":{"extra":1}}}`)
	if g.when(layers, 12) {
		g.files.add(g.someVars("extra.yml", "extra"))
		g.args.add(leaf("", "-e @extra.yml"))
	}
	// Each environment costs a warm Ansible, so there are few.
	if g.when(layers, 4) {
		g.files.add(text(environmentFile, "ANSIBLE_HASH_BEHAVIOUR=merge"))
	}
}

func (g *generator) play(dir string) *node {
	at := place{dir: dir, playDir: dir}
	play := dict("", leaf("hosts", "all").need(), g.maybe(2, leaf("name", g.name("play"))))
	if g.when(richInventory, 2) || g.oneIn(8) {
		play.children[0].text = quoted(g.pattern())
	} else if g.when(regrouping, 3) {
		play.children[0].text = g.pick("made", "made:all", "outer")
	}
	play.add(
		g.keyword(ownPace, 1, "strategy", "free", "host_pinned"),
		g.keyword(batches, 1, "serial", "1", "2", "[1, 2]", `"50%"`, `["34%", "100%"]`, "0"),
		g.keyword(batches, 3, "order", "sorted", "reverse_sorted", "reverse_inventory", "inventory"),
		g.keyword(tolerance, 1, "max_fail_percentage", "0", "30", "49", "50", "70"),
	)
	if !g.has[tolerance] { // listed: lateTolerance
		play.add(g.keyword(handlers, 6, "force_handlers", "true", "true", "false"))
	}
	g.inherited(play)
	if at.handlers = g.has[handlers]; g.has[layers] {
		g.layersBeside(dir, "play")
		play.add(g.varsFiles(dir))
	}
	if g.oneIn(5) {
		play.add(g.tasks("pre_tasks", at, 2))
	}
	if g.when(roles, 2) {
		play.add(list("roles", g.roleEntry(at), g.maybe(2, g.roleEntry(at))))
	}
	play.add(g.tasks("tasks", at, 5))
	if g.oneIn(5) {
		play.add(g.tasks("post_tasks", at, 2))
	}
	if at.handlers {
		play.add(g.handlers("handlers", at, handlerNames))
	}
	return play
}

// inherited adds the keywords that a play, a role, a block or an import hands down to its tasks. Port is not among them
// (listed: portKeyword).
func (g *generator) inherited(n *node) *node {
	return n.add(
		g.vars("vars", "vars"), g.tags(),
		g.keyword(failures, 12, "ignore_errors", "true", "true", "false"),
		g.keyword(fatalErrors, 3, "any_errors_fatal", "true", "true", "false"),
		g.keyword(unreachables, 6, "ignore_unreachable", "true", "true", "false"),
		g.keyword(checkMode, 4, "check_mode", "true", "false"),
		g.keyword(checkMode, 12, "no_log", "true", "false"),
		g.keyword(runOnce, 12, "run_once", "true", "true", "false"),
		g.keyword(forks, 6, "throttle", "1", "2"),
		g.keyword(delegation, 10, "remote_user", g.name("user")),
		g.keyword(moduleDefaults, 2, "module_defaults",
			fmt.Sprintf("{%s: {msg: %s}}", g.pick("debug", "ansible.builtin.debug"), g.name("default")), "{debug: {}}",
			fmt.Sprintf("{fail: {msg: said %s}}", g.name("default")), `{debug: {msg: "{{ a | default(inventory_hostname) }}"}}`),
	)
}

const templatedTag = `"{{ 'blue' }}"`

func (g *generator) tags() *node {
	return g.keyword(tags, 3, "tags", "red", "blue", "[red, blue]", "red", "always", "never", "[never, blue]", templatedTag)
}

func quoted(text string) string { return `"` + text + `"` }

func template(expression string) string { return `"{{ ` + expression + ` }}"` }

// sample returns up to n of some choices.
func (g *generator) sample(n int, choices ...string) []string {
	choices = slices.Clone(choices)
	g.random.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return choices[:min(n, len(choices))]
}
