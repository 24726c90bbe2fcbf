package template

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/template/filter"
	"github.com/muster/muster/internal/project/template/lookup"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/project/template/test"
)

// Kind is a kind of plugin.
type Kind string

// The kinds of plugin that a template can name.
const (
	Filter Kind = "filter"
	Test   Kind = "test"
	Lookup Kind = "lookup"
)

func kindOf(kind jinja.RefKind) Kind { return [...]Kind{Filter, Test, Lookup}[kind] }

// table has the native plugins of one kind, by their short names and by their collection's.
type table struct {
	once  sync.Once
	funcs jinja.Library
}

var tables struct{ filters, tests, lookups, globals table }

func (t *table) get(kind Kind, libraries func() []jinja.Library) jinja.Library {
	t.once.Do(func() {
		t.funcs = jinja.Library{}
		for _, library := range libraries() {
			for name, f := range library {
				if f.Kind = string(kind); f.Collection == "" {
					f.Collection, t.funcs[name] = collection.Builtin, f
				} else if t.funcs[f.Collection+"."+name] = f; wasBuiltin(f) {
					t.funcs[name] = f
				}
			}
		}
	})
	return t.funcs
}

// wasBuiltin reports whether a collection's plugin was once part of Ansible itself, and so keeps its short name.
func wasBuiltin(f *jinja.Func) bool {
	return f.Collection == "ansible.utils" || slices.Contains([]string{"json_query", "random_mac", "flattened", "cartesian"}, f.Name)
}

func natives(kind Kind) jinja.Library {
	switch kind {
	case Filter:
		return tables.filters.get(kind, filter.Libraries)
	case Test:
		return tables.tests.get(kind, test.Libraries)
	}
	return tables.lookups.get(kind, func() []jinja.Library {
		l := jinja.Library{}
		l.Add(templateLookupHeader, jinja.Lazy, templateLookup)
		return append(lookup.Libraries(), l)
	})
}

func native(kind Kind, name string) *jinja.Func {
	all := natives(kind)
	if f := all[name]; f != nil {
		return f
	}
	// ansible.netcommon sends its address filters on to ansible.utils.
	if short, ok := strings.CutPrefix(name, "ansible.netcommon."); ok {
		return all["ansible.utils."+short]
	}
	return all[collection.Short(name)]
}

// Native reports whether muster itself has a plugin, named in short or in full.
func Native(kind Kind, name string) bool { return native(kind, name) != nil }

// Has reports whether a plugin is native or comes from [Options.Plugins].
func (e *Engine) Has(kind Kind, name string) bool {
	return Native(kind, name) || e.opts.Plugins != nil && e.opts.Plugins.Has(kind, name)
}

func globals() jinja.Library {
	return tables.globals.get("", func() []jinja.Library {
		l := jinja.Globals()
		l.Add("lookup(_name, *terms, wantlist=False, errors='strict', allow_unsafe=False, **options)",
			jinja.Raw|jinja.Impure|jinja.Embeds, func(c jinja.Call) any { return callLookup(c, c.Bool(1)) })
		l.Add("query|q(_name, *terms, wantlist=True, errors='strict', allow_unsafe=False, **options)",
			jinja.Raw|jinja.Impure|jinja.Embeds, func(c jinja.Call) any { return callLookup(c, true) })
		l.Add("now(utc=False, fmt=None)", jinja.Impure, now)
		l.Add("undef(hint=None)", 0, func(c jinja.Call) any {
			if !c.Bool(0) {
				return jinja.Undefinedf("Mandatory variable has not been overridden")
			}
			return jinja.Undefinedf("%s", c.Show(0))
		})
		return []jinja.Library{l}
	})
}

func now(c jinja.Call) any {
	plugin.Varies(c.State, "the time", true)
	t := time.Now()
	if c.Bool(0) {
		t = t.UTC()
	}
	if c.Bool(1) {
		return jinja.Strftime(jinja.Naive(t), c.String(1))
	}
	return jinja.Naive(t)
}

// env is a templar as the language sees it.
type env struct{ t *Templar }

func (e env) templar() *Templar { return e.t }

// templarOf returns a templar for the variables that an evaluation has reached.
func templarOf(s *jinja.State) *Templar {
	return s.Env.(interface{ templar() *Templar }).templar().With(s.Vars())
}

func (e env) Run() plugin.Run {
	o := e.t.engine.opts
	run := plugin.Run{Context: o.Context, Project: o.Project, Config: o.Config, Hosts: o.Hosts, Warn: e.t.warn, Action: e.t.action, Planning: o.Planning, Effects: e.t.engine.effects}
	if o.Plugins != nil {
		run.Foreign = foreignLookup
	}
	return run
}

func (e env) Func(kind jinja.RefKind, name string) *jinja.Func {
	f := native(kindOf(kind), name)
	plugins := e.t.engine.opts.Plugins
	if plugins == nil || f != nil && !plugins.Replaces(kindOf(kind), name) || !plugins.Has(kindOf(kind), name) {
		return f
	}
	return foreign(kindOf(kind), name)
}

func (e env) Suggest(kind jinja.RefKind, name string) string {
	return diag.DidYouMean(name, slices.Collect(maps.Keys(natives(kindOf(kind)))))
}

func (e env) Global(name string) (any, bool) {
	if name == "omit" {
		return value.Omit, true
	}
	f, ok := globals()[name]
	return f, ok
}

func (e env) Secrets() jinja.Secrets { return &e.t.engine.opts.Project.Secrets }

func (e env) BeforeImpure() {
	if e.t.beforeLookup != nil {
		e.t.beforeLookup()
	}
}

func (e env) Inline(t *value.Template, embedded bool) (*jinja.Template, error) {
	if embedded && !e.t.engine.allowEmbedded {
		return jinja.Literal(t.Text), nil
	}
	if embedded {
		e.t.warn.Warnf(t.Pos, "Jinja constant strings should not contain embedded templates. "+
			"This feature will be disabled by default in ansible-core 2.23.")
	}
	parsed, err := e.t.engine.parsed.inline(t)
	if err == nil {
		e.t.warnOfVars(parsed, t.Pos)
	}
	return parsed, err
}

// warnOfVars notes a template that names the mapping of all variables, and not a variable of the user's.
func (t *Templar) warnOfVars(parsed *jinja.Template, pos diag.Pos) {
	if t.warn == nil || !slices.Contains(parsed.Variables, "vars") {
		return
	}
	v, _ := t.vars.Get("vars")
	if _, isOwn := v.(*value.Dict); plugin.IsDict(v) && !isOwn {
		t.warn(diag.Warning{Msg: `The internal "vars" dictionary is deprecated.`, Pos: pos, Deprecated: true,
			Hint: "Use the lookups vars and varnames."})
	}
}

func (e env) Load(s *jinja.State, name string) (jinja.Source, error) {
	return fileEnv{e, e.t.engine.parsed.syntax, []string{plugin.BaseDir(s)}}.Load(s, name)
}
