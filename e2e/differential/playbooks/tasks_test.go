package playbooks

import (
	"fmt"
	"path"
	"slices"
)

// place is where a task stands.
type place struct {
	// dir is the folder of its file, and playDir that of its play.
	dir, playDir string
	// role is the number of its role, or 0.
	role, depth int
	// handlers is true where there are some to notify, and handler inside one.
	handlers, handler bool
	looped, inBlock   bool
	// racing is true in a task that changes what other hosts see, who in Ansible may or may not have started it by then.
	racing bool
}

// tasks returns a list of at least one task.
func (g *generator) tasks(key string, at place, most int) *node {
	all := list(key, g.task(at))
	for n := g.random.IntN(most); n > 0 && g.budget > 0; n-- {
		all.add(g.task(at))
	}
	return all
}

func (g *generator) task(at place) *node {
	deeper := at
	deeper.depth++
	switch nests := at.depth < 3 && g.budget > 0; {
	case nests && g.when(blocks, 3):
		return g.block(deeper)
	case nests && g.when(includes, 3):
		return g.taskFile(deeper)
	case nests && at.role < lastRole && !at.handler && g.when(roles, 3):
		g.budget--
		return g.roleTask(deeper)
	case g.when(metas, 4):
		return g.meta(at)
	case at.handlers && !at.handler && g.oneIn(8):
		return dict("", leaf("meta", "flush_handlers").need(), g.maybe(5, g.condition("when")))
	}
	g.budget--
	return g.simple(at)
}

func (g *generator) block(at place) *node {
	at.inBlock = true
	block := dict("", g.tasks("block", at, 3).need())
	if g.when(failures, 2) {
		steps := block.children[0]
		steps.children = slices.Insert(steps.children, g.random.IntN(len(steps.children)+1), dict("", g.failure(), g.condition("when")))
	}
	if g.oneIn(2) && !at.handler && !g.has[fatalErrors] && !g.has[runOnce] { // listed: handlerBlocks, fatalRescue
		block.add(g.tasks("rescue", at, 2))
	}
	if g.oneIn(2) && !at.handler && !g.has[tolerance] { // listed: handlerBlocks, lateTolerance
		block.add(g.tasks("always", at, 2))
	}
	return g.inherited(block.add(g.maybe(5, g.condition("when")), g.delegate(8), g.maybe(5, g.notify(at))))
}

// taskFile returns an include_tasks or an import_tasks.
func (g *generator) taskFile(at place) *node {
	dynamic, name := !g.oneIn(3), path.Join(g.pick("", "", "sub"), g.name("tasks"))
	looped := dynamic && !at.looped && g.when(loops, 2)
	inner := at
	inner.dir, inner.looped = path.Dir(path.Join(at.dir, name)), at.looped || looped
	g.files.add(g.tasks(path.Join(at.dir, name+".yml"), inner, 3))
	if g.when(lookups, 2) {
		g.scatter(at, "tasks", name+".yml", func(where string) *node { return list(where, leaf("", "debug: {msg: "+where+"}")) })
	}
	if !dynamic {
		return g.imported(leaf("import_tasks", name+".yml").need())
	}
	file := name + ".yml"
	if g.oneIn(4) {
		g.files.add(list(path.Join(at.dir, name+"b.yml"), g.simple(inner)))
		file = quoted(fmt.Sprintf("%s{{ 'b' if inventory_hostname == '%s' else '' }}.yml", name, g.host()))
	}
	return g.included(dict("include_tasks", leaf("file", file).need()).need(), looped)
}

func (g *generator) imported(action *node) *node {
	return g.inherited(dict("", action, g.maybe(4, g.condition("when")), g.delegate(8)))
}

func (g *generator) included(action *node, looped bool) *node {
	if g.oneIn(4) {
		action.add(g.inherited(dict("apply", g.delegate(4), g.maybe(6, g.condition("when")))))
	}
	task := dict("", leaf("name", g.name("include")), action, g.vars("vars", "include"), g.tags(), g.maybe(4, g.condition("when")),
		g.keyword(runOnce, 6, "run_once", "true"), g.keyword(failures, 12, "ignore_errors", "true"))
	if looped {
		g.loop(task)
	}
	return task
}

func (g *generator) meta(at place) *node {
	actions := []string{"noop", "end_host", "end_host", "reset_connection"}
	if !g.has[ownPace] {
		actions = append(actions, "end_play", "end_batch", "clear_facts")
	}
	if !g.has[ownPace] && !at.handler { // listed: refreshingHandler
		actions = append(actions, "refresh_inventory")
	}
	if !g.has[ownPace] && !at.inBlock && at.role == 0 && !at.handler { // listed: clearedInBlock
		actions = append(actions, "clear_host_errors", "clear_host_errors")
	}
	if at.role > 0 && !at.handler {
		actions = append(actions, "end_role", "end_role", "end_role")
	}
	return dict("", leaf("meta", g.pick(actions...)).need(), g.maybe(2, g.condition("when")), g.tags())
}

func (g *generator) condition(key string) *node {
	host := g.host()
	is, isNot := "inventory_hostname == '"+host+"'", "inventory_hostname != '"+host+"'"
	return leaf(key, g.pick(is, is, is, is, isNot, isNot, isNot, "true", "false", "a is defined", "b is undefined", "r is undefined",
		quoted("'web' in group_names"), "item | default(0) != 1", fmt.Sprintf(`["%s", c is undefined]`, isNot)))
}

func (g *generator) failure() *node {
	switch g.random.IntN(6) {
	case 0:
		return leaf("assert", "{that: false, fail_msg: said "+g.name("no")+"}").need()
	case 1:
		return leaf("debug", "{msg: "+template("nothing")+"}").need()
	case 2:
		return leaf("fail", "{}").need()
	}
	return leaf("fail", "{msg: said "+g.name("no")+"}").need()
}

const templatedName = " {{ a | default(inventory_hostname) }}"

// simple returns a task that runs an action.
func (g *generator) simple(at place) *node {
	task := dict("", leaf("name", g.name("task")))
	if !g.has[ownPace] && !g.has[batches] && at.role == 0 && !at.handler && g.oneIn(10) { // listed: staleName
		task.children[0].text += templatedName
	}
	if g.when(loops, 3) {
		at.looped = true
		g.loop(task)
	}
	if g.when(failures, 10) {
		task.add(g.condition("failed_when"))
		at.racing = true
	}
	if g.when(failures, 16) {
		task.add(leaf("until", g.pick("r.attempts | default(0) > 1", "inventory_hostname == 'h1'", "true")).need(),
			leaf("retries", g.pick("1", "2")), leaf("delay", "0").need(), leaf("register", "r"))
		at.racing = true
	}
	g.action(task, at)
	if notify := g.notify(at); notify != nil && g.oneIn(2) {
		task.add(notify, either(g.oneIn(3), g.condition("changed_when"), leaf("changed_when", "true")))
	}
	task.add(g.maybe(6, g.condition("when")), g.maybe(4, leaf("register", "r")), g.maybe(12, g.condition("changed_when")), g.delegate(3),
		g.keyword(runOnce, 3, "run_once", "true"), g.keyword(failures, 8, "ignore_errors", "true"))
	if !g.has[ownPace] && task.at("delegate_to") != nil {
		task.add(g.maybe(2, leaf("delegate_facts", "true")))
	}
	if g.oneIn(2) {
		g.inherited(task)
	}
	return task
}

func either(first bool, a, b *node) *node {
	if first {
		return a
	}
	return b
}

func (g *generator) action(task *node, at place) {
	switch {
	case g.when(failures, 5), g.when(fatalErrors, 6), g.when(tolerance, 4):
		task.add(g.failure(), g.condition("when"))
	case g.when(unreachables, 4):
		task.add(leaf("raw", `"true"`).need(), leaf("connection", "ssh").need(), g.condition("when"))
	case !at.racing && g.when(regrouping, 3):
		task.add(either(g.oneIn(2),
			dict("add_host", leaf("name", g.pick("new", "h1", quoted("new{{ inventory_hostname }}"))).need(), g.maybe(2, leaf("groups", g.pick("made", "web", "[made, db]"))),
				g.maybe(2, leaf("a", g.name("added")))),
			dict("group_by", leaf("key", g.pick("made", "db", quoted("of {{ inventory_hostname }}"))).need(), g.maybe(3, leaf("parents", g.pick("outer", "site")))),
		).need())
	case g.when(layers, 6), g.when(delegation, 4), g.when(runOnce, 5), g.oneIn(12):
		facts := dict("set_fact", leaf(g.pick("a", "b"), quoted(g.name("fact")+" {{ inventory_hostname }}")).need(), g.maybe(3, g.variable("fact")))
		if task.at("until") == nil { // listed: retriedFacts
			facts.add(g.maybe(3, leaf("cacheable", "true")))
		}
		task.add(facts.need())
	case g.when(layers, 8), g.when(lookups, 8):
		name := g.name("vars") + ".yml"
		g.scatter(at, "vars", name, func(where string) *node { return g.someVars(where, "included") })
		task.add(dict("include_vars", leaf("file", name).need(), g.maybe(6, leaf("name", "d")), g.maybe(6, leaf("hash_behaviour", g.pick("merge", "replace")))).need())
	case g.when(moduleDefaults, 2):
		task.add(leaf("debug", "{}").need())
	case g.oneIn(30):
		task.add(leaf("set_stats", fmt.Sprintf("{data: {n: 1}, per_host: %s}", g.pick("true", "false"))).need())
	default:
		task.add(g.probe(at))
	}
}

func (g *generator) loop(task *node) {
	if g.oneIn(4) {
		task.add(leaf(g.pick("with_items", "with_list", "with_indexed_items"), g.pick("[[1, 2]]", "[1, 2]", "[]")))
	} else {
		task.add(leaf("loop", g.pick("[1, 2]", "[1, 2]", "[2, 1]", "[1, 1]", "[1]", "[]", template("group_names[:2]"), template("[inventory_hostname, 1]"))))
	}
	if g.oneIn(2) {
		task.add(dict("loop_control", g.maybe(3, leaf("loop_var", "other")), g.maybe(3, leaf("index_var", "index")), g.maybe(3, leaf("extended", "true")),
			g.maybe(8, leaf("extended_allitems", "false")), g.maybe(4, leaf("label", quoted("of {{ item | default('-') }}"))), g.maybe(5, g.condition("break_when"))))
	}
}

func (g *generator) delegate(oneIn int) *node {
	return g.keyword(delegation, oneIn, "delegate_to", g.host(), g.host(), "localhost", "elsewhere", template("inventory_hostname"), template("groups.all[-1]"))
}

var handlerNames = []string{"first", "second", "third"}

func (g *generator) notify(at place) *node {
	if !at.handlers {
		return nil
	}
	return leaf("notify", g.pick("first", "second", "third", "topic", "topic", "[third, first]", "[topic, second]"))
}

// handlers returns a list of handlers. The second always listens, so that no notification ends the run.
func (g *generator) handlers(key string, at place, names []string) *node {
	all := list(key)
	at.handler, at.depth = true, 2
	for _, name := range g.sample(len(names), names...) {
		handler := dict("", leaf("name", name).need())
		switch {
		case g.when(includes, 5):
			file := g.name("handler") + ".yml"
			g.files.add(g.tasks(path.Join(at.dir, file), at, 2))
			handler.add(leaf("include_tasks", file).need())
		case g.when(metas, 8):
			handler.add(g.meta(at).children...)
		case g.oneIn(2):
			handler.add(leaf("debug", "{msg: "+g.name("handler")+"}").need())
		default:
			handler.add(g.simple(at).children...)
		}
		if name == "second" || g.oneIn(3) {
			handler.add(leaf("listen", g.pick("topic", "[topic, first]")))
		}
		all.add(handler)
	}
	return all
}
