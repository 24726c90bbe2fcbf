package playbooks

import (
	"fmt"
	"path"
	"strings"
)

// variable defines one of the few variables that all layers compete for. Its value tells who won.
func (g *generator) variable(label string) *node {
	mark := g.name(label)
	switch name := g.pick("a", "a", "b", "b", "c", "d", "d", "lazy"); name {
	case "d":
		return leaf(name, fmt.Sprintf("{%s: 1, in: {%s: 1}, last: [%s]}", mark, mark, mark))
	case "lazy":
		return leaf(name, quoted(mark+" {{ "+g.pick("a", "b", "item", "role_name", "inventory_hostname")+" | default('-') }}"))
	default:
		return leaf(name, mark)
	}
}

func (g *generator) someVars(key, label string) *node {
	return dict(key, g.variable(label), g.maybe(2, g.variable(label)))
}

// vars is someVars now and then, in a project that is about layers.
func (g *generator) vars(key, label string) *node {
	if g.when(layers, 2) {
		return g.someVars(key, label)
	}
	return nil
}

func (g *generator) varsFiles(dir string) *node {
	files := list("vars_files")
	for range g.random.IntN(3) {
		name := g.name("file")
		if g.oneIn(4) {
			g.files.add(g.someVars(path.Join(dir, name+"h1.yml"), "h1file"), g.someVars(path.Join(dir, name+".yml"), "file"))
			files.add(leaf("", fmt.Sprintf(`["%s{{ inventory_hostname }}.yml", %[1]s.yml]`, name)))
		} else {
			g.files.add(g.someVars(path.Join(dir, g.pick("", "vars"), name+".yml"), "file"))
			files.add(leaf("", name+".yml"))
		}
	}
	return files
}

// The expressions that a probe prints. Sorted are those that Ansible builds from a set. For a list of hosts, its
// inventory_dir is the text None.
var (
	layerReadings = []string{"a", "b", "c", "d", "lazy", "hostvars[inventory_hostname].a", "hostvars[inventory_hostname].d", "ansible_facts", "vars.b"}
	roleReadings  = []string{
		"role_name", "role_path", "ansible_role_name", "ansible_collection_name", "role_uuid is defined", "role_names | sort", "ansible_play_role_names",
		"ansible_role_names | sort", "ansible_dependent_role_names | sort", "ansible_parent_role_names", "ansible_parent_role_paths", "ansible_search_path",
	}
	hostReadings = []string{
		"inventory_hostname", "inventory_hostname_short", "group_names", "groups", "inventory_dir | string", "inventory_file", "ansible_inventory_sources",
		"ansible_limit", "ansible_port", "ansible_host", "ansible_group_priority", "hostvars | list", "ansible_play_hosts_all",
	}
	runReadings = []string{
		"playbook_dir", "ansible_play_name", "ansible_check_mode", "ansible_diff_mode", "ansible_forks", "ansible_verbosity", "ansible_run_tags | sort",
		"ansible_skip_tags | sort", "ansible_config_file", "ansible_version.major", "ansible_playbook_python is defined", "ansible_search_path",
		"ansible_pipelining", "ansible_module_compression", "ansible_timeout", "ansible_shell_executable", "environment",
	}
	connectionReadings = []string{"ansible_host", "ansible_user", "ansible_port", "ansible_connection", "ansible_ssh_host", "ansible_delegated_vars | list"}
	loopReadings       = []string{"item", "other", "ansible_loop_var", "ansible_index_var", "index", "ansible_loop"}
	resultReadings     = []string{
		"r.changed", "r.failed", "r.skipped", "r.unreachable", "r.attempts", "r.results | length", "r.false_condition", "r.failed_when_result",
		"ansible_failed_task.name", "ansible_failed_task.action", "ansible_failed_result.failed",
	}
	sharedReadings = []string{"ansible_play_hosts", "ansible_play_batch", "play_hosts", "hostvars.h1.a", "hostvars.h2.b", "hostvars.localhost.a"}
)

// probe returns a debug action that prints some of what the project's features bear on.
func (g *generator) probe(at place) *node {
	var readings []string
	read := func(wanted bool, n int, from []string) {
		if wanted {
			readings = append(readings, g.sample(n, from...)...)
		}
	}
	read(g.has[layers] || g.has[richInventory], 4, layerReadings[:5])
	read(g.oneIn(2), 1, layerReadings)
	read(g.when(roles, 2), 2, roleReadings)
	read(g.has[richInventory] || g.has[regrouping] || g.oneIn(6), 2, hostReadings)
	read(g.oneIn(3) || g.has[checkMode], 1, runReadings)
	read(g.when(delegation, 2), 2, connectionReadings)
	read(at.looped, 2, loopReadings)
	read(g.when(failures, 2) || g.when(unreachables, 2), 2, resultReadings)
	read(!g.has[ownPace] && !at.racing && g.oneIn(2), 1, sharedReadings)
	values := dict("msg")
	for _, reading := range readings {
		if g.has[ownPace] && strings.Contains(reading, "role_names") && !strings.Contains(reading, "parent") {
			continue // these list what other hosts have included so far
		}
		values.add(leaf(strings.ReplaceAll(reading, " ", ""), template(reading+" | default('-')")))
	}
	if g.when(lookups, 2) {
		kind, name := g.pick("file", "template"), g.name("note")
		g.scatter(at, kind+"s", name, func(where string) *node { return text(where, where) })
		values.add(leaf(kind, template(fmt.Sprintf("lookup('%s', '%s', errors='ignore')", kind, name))))
	}
	return dict("debug", values.need()).need()
}

// scatter writes files of one name into some of the places where a task might look for it, and some where it should not.
func (g *generator) scatter(at place, folder, name string, file func(where string) *node) {
	bases := []string{at.dir, at.playDir, ".", "roles/r1", "roles/r2", "roles/r3"}
	if at.role > 0 {
		bases = append(bases, roleDir(at.role), roleDir(at.role)+"/tasks")
	}
	g.files.add(file(path.Join(at.playDir, g.pick(folder, ""), name)))
	for _, base := range g.sample(4, bases...) {
		g.files.add(file(path.Join(base, g.pick(folder, folder, ""), name)))
	}
}
