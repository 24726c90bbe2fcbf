package playbooks

import (
	"fmt"
	"path"
)

// lastRole is the number of the last role. A role uses only those after it, so there is no cycle.
const lastRole = 3

func roleDir(number int) string { return fmt.Sprint("roles/r", number) }

// role returns the name of a role that may be used in a place, and writes it if that is its first use.
func (g *generator) role(from place) string {
	number := from.role + 1 + g.random.IntN(lastRole-from.role)
	dir := roleDir(number)
	name := path.Base(dir)
	if from.playDir != "." {
		name = "../" + dir
	}
	if g.files.at(dir+"/tasks/main.yml") != nil {
		return name
	}
	at := place{role: number, dir: dir + "/tasks", playDir: from.playDir, handlers: from.handlers, looped: from.looped, depth: 1}
	g.files.add(
		g.tasks(dir+"/tasks/main.yml", at, 2), list(dir+"/tasks/other.yml", g.simple(at)),
		g.vars(dir+g.pick("/defaults/main.yml", "/defaults/main.yml", "/defaults/main/a.yml"), "defaults"), g.vars(dir+"/vars/main.yml", "rolevars"),
		g.someVars(dir+"/defaults/other.yml", "otherdefaults"), g.someVars(dir+"/vars/other.yml", "othervars"),
	)
	meta := dict(dir+"/meta/main.yml", g.maybe(4, leaf("allow_duplicates", g.pick("true", "true", "false"))))
	if number < lastRole && g.oneIn(2) {
		meta.add(list("dependencies", g.roleEntry(at), g.maybe(3, g.roleEntry(at))))
	}
	if len(meta.children) > 0 {
		g.files.add(meta)
	}
	if g.oneIn(12) {
		g.files.add(text(dir+"/meta/argument_specs.yml", "argument_specs: {main: {options: {a: {type: str, required: "+g.pick("false", "true")+"}}}}"))
	}
	if at.dir = dir + "/handlers"; at.handlers {
		g.files.add(g.handlers(dir+"/handlers/main.yml", at, g.sample(g.random.IntN(3), handlerNames...)), g.handlers(dir+"/handlers/other.yml", at, handlerNames[:1]))
	}
	return name
}

// roleEntry returns an entry of a play's roles or of a role's dependencies.
func (g *generator) roleEntry(at place) *node {
	name := g.role(at)
	if g.oneIn(3) {
		return leaf("", name)
	}
	entry := dict("", leaf("role", name).need(), g.maybe(5, g.condition("when")), g.delegate(8))
	if g.when(layers, 2) || g.oneIn(5) {
		entry.add(g.variable("param"))
	}
	return g.inherited(entry)
}

// roleTask returns an include_role or an import_role.
func (g *generator) roleTask(at place) *node {
	dynamic := g.oneIn(2)
	looped := dynamic && !at.looped && g.when(loops, 2)
	at.looped = at.looped || looped
	args := dict("import_role", leaf("name", g.role(at)).need(), g.maybe(5, leaf("allow_duplicates", g.pick("true", "false", "false")))).need()
	for _, part := range []string{"tasks", "vars", "defaults"} {
		args.add(g.maybe(6, leaf(part+"_from", g.pick("other", "other.yml"))))
	}
	args.add(g.keyword(handlers, 8, "handlers_from", "other"))
	if !g.has[ownPace] {
		args.add(g.maybe(3, leaf("public", g.pick("true", "true", "false"))))
	}
	if !dynamic {
		return g.imported(args)
	}
	args.key = "include_role"
	return g.included(args, looped)
}
