package playbooks

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// site is a part of a project, on one of the ways by which the playbook comes to it.
type site struct {
	*node
	// way leads from the project to the node's parent, through the includes, imports and roles between them.
	way []*node
}

var (
	rolePattern      = regexp.MustCompile(`\br\d\b`)
	referencePattern = regexp.MustCompile(`^"?(?:\w+/)?((?:play|tasks|handler)\d+)(?:\.yml|\{\{)`)
)

// sites returns all that site.yml leads to.
func sites(project *node) (all []site) {
	var visit func(s site)
	visit = func(s site) {
		all = append(all, s)
		way := append(slices.Clip(s.way), s.node)
		for _, next := range slices.Concat(s.children, s.namedFiles()) {
			visit(site{next, way})
		}
	}
	visit(site{project.at("site.yml"), []*node{project}})
	return all
}

// namedFiles returns the files of the role that a value names, or all those that it may include.
func (s site) namedFiles() []*node {
	var pattern string
	if file := referencePattern.FindStringSubmatch(s.text); file != nil {
		pattern = `\b` + file[1] + `b?\.yml$`
	} else if role := path.Base(s.text); role != "" && rolePattern.FindString(role) == role {
		pattern = `^roles/` + role + `/(tasks|handlers|meta)/(main|other)\.yml$`
	} else {
		return nil
	}
	names := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(s.project().children), func(file *node) bool { return !names.MatchString(file.key) })
}

func (s site) project() *node { return s.way[0] }

// up returns the site that lies some levels above, but not above the project.
func (s site) up(levels int) site {
	i := max(0, len(s.way)-levels)
	return site{s.way[i], s.way[:max(1, i)]}
}

// nearest returns the last node of some kind on the way, which ends in the site's own, or nil.
func (s site) nearest(is func(*node) bool) *node {
	for _, n := range slices.Backward(append(slices.Clip(s.way), s.node)) {
		if is(n) {
			return n
		}
	}
	return nil
}

func (s site) file() *node {
	return s.nearest(func(n *node) bool { return slices.Contains(s.project().children, n) })
}

func (s site) play() *node { return s.nearest(func(n *node) bool { return n.at("hosts") != nil }) }

func (s site) within(keys ...string) bool {
	return s.nearest(func(n *node) bool { return slices.Contains(keys, n.key) }) != nil
}

func (s site) inRole() bool {
	return s.nearest(func(n *node) bool { return strings.HasPrefix(n.key, "roles/") }) != nil
}

func (s site) isBroughtInByTask() bool { return s.within("include_role", "import_role") }

// isInImportOfRoleOfTask reports whether the site is in a role that is imported by one which a task has brought in.
func (s site) isInImportOfRoleOfTask() bool {
	outer := slices.IndexFunc(s.way, func(n *node) bool { return n.key == "include_role" || n.key == "import_role" })
	return outer >= 0 && slices.ContainsFunc(s.way[outer+1:], func(n *node) bool { return n.key == "import_role" })
}

// isImportBySameRole reports whether another site is an import_role in the role of this one.
func (s site) isImportBySameRole(_ *trial, other site) bool {
	return other.key == "import_role" && rolePattern.FindString(other.file().key) == rolePattern.FindString(s.file().key)
}

// isDeepInRescue reports whether a block, an include or an import lies between a rescue and the site.
func (s site) isDeepInRescue() bool { return s.up(2).within("rescue") }

// keyword returns the value that a node gives to a keyword, itself or by its apply.
func (n *node) keyword(key string) *node {
	if apply := n.at("apply"); apply != nil && apply.at(key) != nil {
		return apply.at(key)
	}
	return n.at(key)
}

// isBelowKeyword reports whether a keyword is set at the site or above it, and inherits whether it is true somewhere there.
func (s site) isBelowKeyword(key string) bool {
	return s.nearest(func(n *node) bool { return n.keyword(key) != nil }) != nil
}

func (s site) inherits(key string) bool {
	return s.nearest(func(n *node) bool { return n.keyword(key) != nil && n.keyword(key).text == "true" }) != nil
}

func (s site) isTask() bool {
	return s.shape == mapping && s.key == "" && len(s.children) > 0 && s.at("block") == nil && s.at("hosts") == nil
}

func (s site) isHandler() bool {
	return s.isTask() && s.nearest(func(n *node) bool { return n.key == "handlers" || strings.Contains(n.key, "/handlers/") }) != nil
}

func (s site) isMeta(actions ...string) bool {
	return s.at("meta") != nil && slices.Contains(actions, s.at("meta").text)
}

func (s site) regroups() bool { return s.at("group_by") != nil || s.at("add_host") != nil }

// gave reports whether a result has the name of the task at the site. That of a task without one is its action.
func (s site) gave(result step) bool {
	if !s.isTask() {
		return false
	}
	name := s.children[0].key
	if name == "name" {
		name, _, _ = strings.Cut(s.children[0].text, " ")
	}
	return slices.Contains(strings.FieldsFunc(result.task, func(r rune) bool { return strings.ContainsRune("[] ", r) }), name)
}

// drop takes a keyword out of its mapping.
func (s site) drop() { s.up(1).node.drop(s.key) }
