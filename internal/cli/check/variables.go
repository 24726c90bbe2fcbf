package check

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
)

// variables is which names a project defines and reads. It knows no scopes: a definition anywhere counts everywhere.
type variables struct {
	// defined has, for each name, what the templates in its values name.
	defined map[string][]template.Survey
	// spared holds the names that some template sets itself, or allows to be undefined.
	spared map[string]bool
	// reads holds the first place at which a task reads each name.
	reads map[string]diag.Pos
}

func newVariables() variables {
	return variables{map[string][]template.Survey{}, map[string]bool{}, map[string]diag.Pos{}}
}

// read notes the names in templates that a run may evaluate, and returns those that nothing had read before.
func (vs variables) read(s template.Survey) (fresh []string) {
	for _, m := range s.Mentions {
		switch _, known := vs.reads[m.Name]; {
		case m.Verb == jinja.Assigned || m.Verb == jinja.Tested:
			vs.spared[m.Name] = true
		case m.Verb == jinja.Read && !known:
			vs.reads[m.Name], fresh = m.Pos, append(fresh, m.Name)
		}
	}
	return fresh
}

func (vs variables) declare(names ...string) {
	for _, name := range names {
		if _, known := vs.defined[name]; !known {
			vs.defined[name] = nil
		}
	}
}

func (c *checker) define(dicts ...*value.Dict) {
	for _, d := range dicts {
		if d.Len() == 0 || !c.first(d) {
			continue
		}
		for name, v := range d.All() {
			c.variables.declare(name)
			c.checkKey(name, d.Where(name).Key)
			if kind := choosingVariables[name]; kind != "" {
				c.choose(kind, v, d.Where(name).Value)
			}
			if !review.Fixed(v) && !userfile.Encrypted(d.Pos.File) { // no message may quote what a vault holds
				c.variables.defined[name] = append(c.variables.defined[name], c.Vars.Templates.Survey(v, false, d.Where(name).Value))
			}
		}
	}
}

func (c *checker) varsFile(path string, level Level) {
	if !userfile.Exists(path) || !c.first([2]any{path, level}) {
		return
	}
	data, err := c.Files.Data(path)
	if err != nil {
		c.Add(review.Structure, level, diag.Locate(err, diag.Variables, diag.Pos{File: path}))
	}
	for _, item := range value.Items(data) {
		d, _ := item.(*value.Dict)
		c.define(d)
	}
}

// varsFolder reads files that no run need ever read.
func (c *checker) varsFolder(dir string) {
	filesUnder(dir, func(path string) {
		if c.holdsVariables(path) {
			c.varsFile(path, Warning)
		}
	})
}

func (c *checker) holdsVariables(path string) bool {
	return filepath.Ext(path) == "" && !strings.HasSuffix(path, "~") || slices.Contains(c.Files.VarsExtensions(), filepath.Ext(path))
}

// namedVarsFiles reads the files that a name may stand for, whatever the run fills in.
func (c *checker) namedVarsFiles(name any, search []string) {
	for _, text := range value.Strings(name) {
		parts := review.FixedParts(text)
		pattern := strings.Join(parts, "*")
		if len(parts) > 1 && parts[0] == "" { // such as playbook_dir
			pattern = strings.TrimPrefix(pattern, "*/")
		}
		for _, dir := range search {
			for _, base := range []string{filepath.Join(dir, "vars"), dir} {
				if filepath.IsAbs(pattern) {
					base = ""
				}
				paths, _ := filepath.Glob(filepath.Join(base, pattern)) // a name that is no pattern matches nothing
				for _, path := range paths {
					if len(parts) == 1 || pattern != "*" && slices.Contains(c.Files.VarsExtensions(), filepath.Ext(path)) && c.holdsDict(path) {
						filesUnder(path, func(path string) { c.varsFile(path, Warning) })
					}
				}
			}
		}
	}
}

func (c *checker) playVariables(play *playbook.Play) {
	if !c.first(play.Pos) {
		c.variables.declare(play.PlayVars.Names()...) // an import may add others
		return
	}
	c.define(play.PlayVars)
	for _, prompt := range play.Prompts {
		c.variables.declare(prompt.Name)
	}
	for _, entry := range play.VarsFiles {
		c.namedVarsFiles(entry, play.SearchPath())
	}
	if c.first([2]any{"vars", play.Dir}) {
		c.varsFolder(filepath.Join(play.Dir, "vars"))
		c.inventoryFiles(play.Dir)
	}
	hosts := c.Vars.Templates.Survey(play.Keywords[playbook.Hosts].Value, false, play.Pos)
	c.variables.read(hosts)
	c.mistakes(hosts, true)
}

func (c *checker) inventoryFiles(dir string) {
	for _, folder := range []string{"group_vars", "host_vars"} {
		filesUnder(filepath.Join(dir, folder), func(path string) {
			if c.holdsVariables(path) {
				c.varsFile(path, Error)
			}
		})
	}
}

func (c *checker) taskVariables(t *engine.Reviewed) {
	c.define(t.Vars...)
	c.define(t.Params...)
	if !c.first([2]any{"variables", t.Pos}) {
		return
	}
	c.variables.declare(t.LoopControl.LoopVar.Text(), t.LoopControl.IndexVar.Text())
	for _, projection := range t.Register {
		c.variables.declare(projection.Name)
	}
	switch t.Builtin() {
	case "set_fact", "add_host":
		c.variables.declare(t.Args.Names()...)
	case "validate_argument_spec":
		c.variables.declare(t.Args.Dict("argument_spec").Names()...)
	case "include_vars":
		c.variables.declare(value.Strings(t.Args.At("name"))...)
		c.namedVarsFiles(cmp.Or(t.Args.At("file"), t.Args.At("dir"), t.Args.At(playbook.FreeForm)), t.SearchPath())
	}
}

// supplied reports whether a variable is one that a run gives by itself: a fact, or a magic one.
func supplied(name string) bool {
	prefixes := []string{"ansible_", "template_", "inventory_", "role_", "facter_", "ohai_", "getent_", "discovered_interpreter_"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) || slices.Contains([]string{
		"item", "omit", "vars", "hostvars", "groups", "group_names", "play_hosts", "playbook_dir", "environment", "muster_version", "_task",
		"services", "packages", "module_setup", "gather_subset", "loop", "caller", "varargs", "kwargs", "self", "super", "undefined",
	}, name)
}

// checkVariables reports the mistakes in the values of variables, and the names that are read and never defined.
func (c *checker) checkVariables() {
	vs, inv := c.variables, c.Vars.Inventory
	c.define(c.Vars.Extra())
	for _, group := range inv.Groups() {
		c.define(group.Vars())
	}
	for _, host := range inv.Hosts() {
		c.define(host.Vars())
	}
	for _, dir := range inv.Dirs() {
		c.inventoryFiles(dir)
	}
	for _, path := range c.content.VarsFiles {
		c.varsFile(path, Error)
	}
	for queue := slices.Sorted(maps.Keys(vs.reads)); len(queue) > 0; queue = queue[1:] {
		for _, survey := range vs.defined[queue[0]] {
			queue = append(queue, vs.read(survey)...)
		}
	}
	for name, surveys := range vs.defined {
		_, isRead := vs.reads[name]
		for _, survey := range surveys {
			c.mistakes(survey, isRead)
		}
	}
	names, sealed := slices.Collect(maps.Keys(vs.defined)), c.Files.Sealed()
	c.Sealed = sealed
	for name, pos := range vs.reads {
		if _, defined := vs.defined[name]; defined || vs.spared[name] || supplied(name) {
			continue
		}
		level, near := Warning, diag.DidYouMean(name, names)
		hint := "Define it, give it with -e, or add '| default(...)'."
		switch {
		case sealed != nil && strings.Contains(name, "vault"):
			continue
		case sealed != nil && near == "":
			level, hint = Note, "It may be in a vault that was not opened."
		case c.reviewer.NoInventory:
			hint = "Define it, or name the inventory that does with -i."
		}
		c.Add(Undefined, level, diag.Errorf(diag.Variables, pos, "Nothing defines the variable '%s'.", name).WithHint(cmp.Or(near, hint)))
	}
}
