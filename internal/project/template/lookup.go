package template

import (
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/template/plugin"
)

// Loop returns the items of with_NAME. The terms are unevaluated.
func (t *Templar) Loop(name string, terms any, from *value.Origin) ([]any, *value.Origin, error) {
	items, origin, err := t.run(posOf(terms), func(s *jinja.State) any {
		s.Read(from)
		terms := s.Force(terms)
		if collection.Short(name) == "first_found" {
			terms = s.PlainOr(terms, func(*jinja.Undefined) any { return value.Omit })
		}
		switch terms = jinja.Need(terms); terms.(type) {
		case *value.List, value.Tuple, jinja.Range:
		default:
			terms = value.Tuple{terms}
		}
		return runLookup(s, findLookup(s, name), slices.Clone(s.Items(terms)), nil)
	})
	return value.Items(items), origin, err
}

func findLookup(s *jinja.State, name string) *jinja.Func {
	f := s.Env.Func(jinja.CallRef, name)
	if f == nil {
		jinja.Check(diag.Errorf(diag.Template, s.Pos(), "The lookup plugin '%s' was not found.", name).
			WithHint(s.Env.Suggest(jinja.CallRef, name)))
	}
	named := f.Renamed(name)
	named.Collection = ""
	return named
}

func runLookup(s *jinja.State, f *jinja.Func, terms []any, options *value.Dict) any {
	s.Impure()
	s.Env.BeforeImpure()
	result := s.Apply(f, terms, options)
	if plugin.Of(s).Project.Secrets.Echoes(result) { // such as a file that an earlier task wrote
		s.Read(value.SecretOrigin)
	}
	return result
}

// callLookup is the body of lookup and query.
func callLookup(c jinja.Call, wantList bool) any {
	f := findLookup(c.State, c.Show(0))
	if c.More != nil && Native(Lookup, c.Show(0)) {
		c.More.DeleteFunc(func(option value.Entry) bool { return option.Value == nil }) // null asks for the default
	}
	result := runLookup(c.State, f, c.Rest, c.More)
	if err := jinja.Try(func() { jinja.IsUndefined(result) }); err != nil {
		if errors.Is(err, plugin.Of(c.State).Context.Err()) || c.Args[2] != "warn" && c.Args[2] != "ignore" {
			jinja.Check(err)
		} else if c.Args[2] == "warn" {
			plugin.Warnf(c.State, "An error occurred while running the lookup plugin '%s': %v", c.Show(0), cause(err))
		}
		if result = nil; wantList {
			return jinja.NewList(nil)
		}
	}
	list, ok := result.(*value.List)
	if !ok || wantList || len(list.Items) == 0 {
		return result
	}
	items := c.Items(list)
	if len(items) == 1 {
		return items[0]
	}
	if slices.ContainsFunc(items, func(item any) bool { return jinja.TypeName(item) != "str" }) {
		return list
	}
	return strings.Join(value.Strings(value.Tuple(items)), ",")
}

// cause drops the words that say which plugin failed.
func cause(err error) string {
	if _, rest, found := strings.Cut(err.Error(), "' failed: "); found {
		return rest
	}
	return err.Error()
}
