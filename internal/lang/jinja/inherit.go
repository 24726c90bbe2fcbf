package jinja

import (
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

type (
	extendsStmt struct{ template expr }
	blockStmt   struct {
		name             string
		scoped, required bool
		body             []stmt
	}
	includeStmt struct {
		template          expr
		optional, context bool
	}
	importStmt struct {
		template expr
		as       string
		names    [][2]string // for from: each name, and what it is called here
		context  bool
	}
)

// page is a template with those that it extends. It is the variable self.
type page struct {
	chain []Source // the child first
	top   frame
}

// render runs a template and then each that it extends. It returns the names that they set.
func (s *State) render(source Source, context *frame) *frame {
	p := &page{chain: []Source{source}, top: frame{parent: context}}
	if source.blocks != nil {
		p.top.set("self", p)
	}
	outer, out, outerSource, line := s.page, s.out, s.source, s.line
	s.page = p
	for i := 0; i < len(p.chain); i++ { //nolint:intrange // extends makes the chain longer
		if s.source, s.out = p.chain[i], out; s.source.Template != outerSource.Template {
			s.checkNames()
			s.readSource(s.source)
		}
		s.execIn(&p.top, s.source.body)
	}
	s.page, s.out, s.source, s.line = outer, out, outerSource, line
	return &p.top
}

// load returns the first that exists of the templates that an expression names.
func (s *State) load(name expr) (source Source, err error) {
	s.Impure()
	err = ErrNotFound
	for _, name := range value.Items(s.Plain(name.eval(s))) {
		if source, err = s.Env.Load(s, s.Str(name)); !errors.Is(err, ErrNotFound) {
			break
		}
	}
	return source, err
}

func (t *extendsStmt) exec(s *State) {
	if s.out == nil {
		Failf("extended multiple times")
	}
	if len(s.page.chain) > maxDepth {
		s.failRecursion()
	}
	s.page.chain, s.out = append(s.page.chain, Must(s.load(t.template))), nil
	s.page.top.set("self", s.page)
}

func (t *blockStmt) exec(s *State) {
	if s.out == nil {
		return
	}
	b := s.page.block(t.name, 0, &s.page.top)
	if b == nil {
		b = &block{t, s.page, s.source, len(s.page.chain), &s.page.top}
	}
	if t.scoped {
		b.context = s.frame
	}
	if b.required {
		Failf("Required block '%s' not found", t.name)
	}
	b.render(s)
}

// block is one template's version of a block.
type block struct {
	*blockStmt
	page    *page
	source  Source
	level   int
	context *frame
}

// block finds the version that wins, looking from some level of the chain upwards.
func (p *page) block(name string, from int, context *frame) *block {
	for i := from; i < len(p.chain); i++ {
		if stmt := p.chain[i].blocks[name]; stmt != nil {
			return &block{stmt, p, p.chain[i], i, context}
		}
	}
	return nil
}

func (p *page) TypeName() string { return "TemplateReference" }
func (p *page) String() string   { return "<TemplateReference>" }

func (p *page) Attr(name string) (any, bool) {
	b := p.block(name, 0, &p.top)
	return b, b != nil
}

func (b *block) TypeName() string { return "BlockReference" }
func (b *block) String() string   { return "<BlockReference '" + b.name + "'>" }

func (b *block) Attr(name string) (any, bool) {
	if parent := b.page.block(b.name, b.level+1, b.context); parent != nil {
		return parent, name == "super"
	}
	return Undefinedf("there is no parent block called '%s'.", b.name), name == "super"
}

func (b *block) render(s *State) {
	s.enter()
	defer s.leave()
	super, _ := b.Attr("super")
	source, line := s.source, s.line
	s.source = b.source
	s.execIn(&frame{parent: b.context, names: []binding{{"super", super}}}, b.body)
	s.source, s.line = source, line
}

func (b *block) call(s *State, _ []any, _ *value.Dict) any {
	return s.capture(func() { b.render(s) })
}

func (s *State) renderLoaded(source Source, withContext bool) *frame {
	s.enter()
	defer s.leave()
	if withContext {
		return s.render(source, s.frame)
	}
	return s.render(source, nil)
}

func (t *includeStmt) exec(s *State) {
	source, err := s.load(t.template)
	if t.optional && errors.Is(err, ErrNotFound) {
		return
	}
	s.renderLoaded(Must(source, err), t.context)
}

func (t *importStmt) exec(s *State) {
	source, m := Must(s.load(t.template)), &module{}
	m.text = s.Text(s.capture(func() { m.names = s.renderLoaded(source, t.context).names }))
	if t.as != "" {
		s.frame.set(t.as, m)
	}
	for _, name := range t.names {
		v, ok := m.Attr(name[0])
		if !ok {
			v = Undefinedf("the template '%s' does not export the requested name '%s'", source.Pos.File, name[0])
		}
		s.frame.set(name[1], v)
	}
}

// module is an imported template.
type module struct {
	names []binding
	text  string
}

func (m *module) TypeName() string { return "TemplateModule" }
func (m *module) String() string   { return m.text }

func (m *module) Attr(name string) (any, bool) {
	i := slices.IndexFunc(m.names, func(b binding) bool { return b.name == name })
	if i < 0 || strings.HasPrefix(name, "_") {
		return nil, false
	}
	return m.names[i].value, true
}
