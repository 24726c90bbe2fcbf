package playbooks

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

func (g *generator) inventory() {
	g.hosts, g.groups = []string{"h1", "h2", "h3"}[:2+g.random.IntN(2)], []string{"web", "db", "site"}
	if !g.has[richInventory] {
		g.files.add(text("hosts", fmt.Sprintf("[web]\nh1\nh2\n[db]\n%s\n[site:children]\nweb", g.hosts[len(g.hosts)-1])).need())
		g.args.add(leaf("", "-i hosts").need())
		g.layersBeside(".", "inventory")
		return
	}
	g.hosts, g.groups = []string{"h1", "h2", "h3", "h4.example"}, g.sample(4, "web", "db", "site", "zone")
	g.budget = 2 + g.budget/3 // there are more hosts
	dirs := []string{"inventory", g.pick("inventory", "second")}[:1+g.random.IntN(2)]
	for i, dir := range dirs {
		source := g.iniSource
		if g.oneIn(2) {
			source = g.yamlSource
		}
		file := source(path.Join(dir, g.name(g.pick("a", "z"))))
		g.files.add(file)
		g.layersBeside(dir, "inventory")
		if i == 0 || dirs[0] != dir || g.oneIn(2) {
			g.args.add(leaf("", "-i "+g.pick(dir, file.key)))
		}
	}
	if g.oneIn(8) {
		g.args.add(leaf("", "-i h3,h5,"))
	}
}

func (g *generator) members() []string {
	return g.sample(g.random.IntN(3), "h1", "h2", "h3", "h1", "h2", "h4.example", "h[1:2]", "h[1:3:2]", "h3:2200")
}

// below returns some groups that may be children of one. They come later in the list, so there is no cycle.
func (g *generator) below(group int) []string {
	return g.sample(g.random.IntN(3), g.groups[group+1:]...)
}

func (g *generator) priority() string { return g.pick("0", "1", "2", "10") }

func (g *generator) iniSource(name string) *node {
	assignment := func() string {
		return g.pick("a", "b", "c") + "=" + g.pick(g.name("ini"), g.name("ini"), g.name(""), "True", "yes", `"two words"`, "[1,2]", "1.50", "None")
	}
	section := func(heading string, hosts []string) *node {
		n := text("", heading)
		for _, host := range hosts {
			n.add(leaf("", host+g.pick("", "", " "+assignment(), " ansible_host="+g.name("address"))))
		}
		return n
	}
	var sections []*node
	for i, group := range g.groups {
		sections = append(sections, section("["+group+"]", g.members()))
		if children := g.below(i); len(children) > 0 {
			sections = append(sections, text("", "["+group+":children]\n"+strings.Join(children, "\n")))
		}
		if g.oneIn(2) {
			sections = append(sections, text("", "["+group+":vars]").add(leaf("", assignment()), g.maybe(3, leaf("", "ansible_group_priority="+g.priority()))))
		}
	}
	sections = append(sections, g.maybe(3, text("", "[all:vars]\n"+assignment())), g.maybe(8, text("", "[ungrouped:vars]\n"+assignment())))
	g.random.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	return text(name, "").add(section("# hosts", g.members())).add(sections...)
}

func (g *generator) yamlSource(name string) *node {
	var group func(name string, index int) *node
	group = func(name string, index int) *node {
		hosts, children := dict("hosts"), dict("children")
		for _, host := range g.members() {
			hosts.add(dict(host, g.maybe(3, g.variable("yaml"))))
		}
		for _, child := range g.below(index) {
			children.add(group(child, slices.Index(g.groups, child)))
		}
		vars := dict("vars", g.variable("yaml"), g.maybe(3, leaf("ansible_group_priority", g.priority())))
		return dict(name, hosts, children, g.maybe(2, vars))
	}
	top := g.random.IntN(len(g.groups))
	return dict(name+".yml", group("all", -1), g.maybe(2, group(g.groups[top], top)))
}

// layersBeside writes group_vars and host_vars into a folder.
func (g *generator) layersBeside(dir, label string) {
	if !g.has[layers] && !g.has[richInventory] {
		return
	}
	for _, owner := range g.sample(g.random.IntN(4), slices.Concat(g.groups, g.hosts, []string{"all", "all", "ungrouped", "made"})...) {
		base := path.Join(dir, "group_vars", owner)
		if slices.Contains(g.hosts, owner) {
			base = path.Join(dir, "host_vars", owner)
		}
		for _, ending := range g.sample(1+g.random.IntN(4)/3, ".yml", ".yml", ".yaml", "/main.yml", "/b.yml", "/a/z") {
			g.files.add(g.someVars(base+ending, label+"_"+owner+"_"))
		}
	}
}

func (g *generator) pattern() string {
	term := func() string {
		group := g.pick(g.groups...)
		return g.pick(group, group, group, g.host(), "all", "h*", "*b", "~h[12]", group+"[0]", "all[1:]", "all[0:1]", "all[-1]", "ungrouped", "localhost")
	}
	pattern, separator := term(), g.pick(":", ",")
	for range g.random.IntN(3) {
		pattern += separator + g.pick("", "", "", "!", "&") + term()
	}
	return pattern
}
