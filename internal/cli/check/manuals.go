package check

import (
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/pydoc"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
)

// manuals holds what Python modules document, by name. An entry is nil where that cannot be read.
type manuals struct {
	files   map[string]map[string]string // by collection
	schemas map[string]*manual
}

type manual struct {
	*param.Schema
	// whole is false if the module shares parameters with others, in a part of its documentation that is not at hand.
	whole bool
}

func (c *checker) manualOf(name string) *manual {
	if m, known := c.manuals.schemas[name]; known {
		return m
	}
	path := pydoc.NewPath(c.Config, "module", nil, c.content.Dirs, c.Collections)
	owner, _, _ := collection.Split(name)
	if c.manuals.files[owner] == nil {
		c.manuals.files[owner] = path.Files("module", owner)
	}
	page, _ := path.Read("module", name, c.manuals.files[owner][collection.Short(name)])
	var m *manual
	if schema, err := param.FromData(page.Doc.Dict("options")); err == nil && len(schema.Params) > 0 {
		for i := range schema.Params {
			if p := &schema.Params[i]; p.Type == "string" {
				p.Type = "str"
			}
		}
		m = &manual{schema, !page.Doc.Has("extends_documentation_fragment") && schema.Find("free_form") == nil}
	}
	c.manuals.schemas[name] = m
	return m
}

// checkByManual holds the arguments of a Python module against its documentation. That may be out of step with its code,
// so these are only warnings.
func (c *checker) checkByManual(t *engine.Reviewed) {
	if t.Action.Native || !t.Action.OneCall { // an action plugin may take other arguments than its module
		return
	}
	m := c.manualOf(t.Action.Name)
	if m == nil {
		return
	}
	for name, v := range t.Args.All() {
		switch p := m.Find(name); {
		case p == nil && m.whole && name != playbook.FreeForm:
			c.Add(review.Parameter, Warning, review.Unsupported(t.Task, name, m.Schema))
		case p != nil && review.Fixed(v) && (len(p.Choices) > 1 && p.Type == "str" || p.Type == "bool" || p.Type == "int"):
			if err := review.Misfit(t.Task, p, name, v); err != nil {
				c.Add(review.Argument, Warning, err)
			}
		}
	}
}
