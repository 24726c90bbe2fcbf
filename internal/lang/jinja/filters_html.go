package jinja

import (
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

func addHTMLFilters(l Library) {
	l.Add("escape|e(s)", Raw, func(c Call) any { return c.escape(c.Args[0]) })
	l.Add("forceescape(value)", 0, func(c Call) any { return c.escape(c.Args[0]) })
	l.Add("safe(value)", 0, func(c Call) any { return markup(c.Show(0)) })
	l.Add("striptags(value)", 0, func(c Call) any {
		text, _, err := Must(pyregex.Compile(`<!--.*?-->|<.*?>`, pyregex.DotAll)).Sub("", c.Show(0), 0)
		return html.UnescapeString(strings.Join(Split(Must(text, err), nil, -1), " "))
	})
	l.Add("tojson(value, indent=None)", 0, func(c Call) any {
		style := value.JSONStyle{Multiline: c.Args[1] != nil, Indent: c.Indentation(c.Args[1])}
		text := c.JSON(c.withSortedKeys(c.Final(c.Args[0])), style)
		return markup(strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(text))
	})
	l.Add("urlencode(value)", 0, urlencode)
	l.Add("xmlattr(d, autospace=True)", Lazy, xmlAttributes)
	l.Add("urlize(value, trim_url_limit=None, nofollow=False, target=None, rel=None, extra_schemes=None)", 0, urlize)
}

// withSortedKeys copies plain data with the keys of each dict in the order of their values, so 9 comes before 10. It
// refuses what JSON has no form for.
func (s *State) withSortedKeys(v any) any {
	switch v := v.(type) {
	case *value.List, value.Tuple:
		return NewList(Map(value.Items(v), s.withSortedKeys))
	case *value.Dict:
		sorted := &value.Dict{}
		for _, pair := range s.Sort(s.pairs(v), func(pair any) any { return value.Items(pair)[0] }, false) {
			s.Put(sorted, value.Items(pair)[0], s.withSortedKeys(value.Items(pair)[1]))
		}
		return sorted
	case value.Time, value.Bytes:
		Failf("Object of type %s is not JSON serializable", TypeName(v))
	}
	return v
}

// JSON writes plain data as Python's json.dumps does, which takes no bytes.
func (s *State) JSON(v any, style value.JSONStyle) string {
	if holdsBytes(v) {
		Failf("Object of type 'bytes' is not JSON serializable")
	}
	return value.JSON(v, style)
}

func holdsBytes(v any) bool {
	switch v := v.(type) {
	case *value.List, value.Tuple:
		return slices.ContainsFunc(value.Items(v), holdsBytes)
	case *value.Dict:
		return slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return holdsBytes(e.Value) })
	}
	return TypeName(v) == "bytes"
}

// Indentation reads the argument indent of Python's json.dumps.
func (s *State) Indentation(v any) string {
	if IsNumber(v) {
		return Repeat(" ", AsInt(v))
	}
	return s.Text(v)
}

func (s *State) escape(v any) markup {
	if safe, ok := v.(markup); ok {
		return safe
	}
	return markup(html.EscapeString(s.Str(v)))
}

func urlencode(c Call) any {
	text := func(v any) string {
		if data, ok := v.(value.Bytes); ok {
			return url.QueryEscape(string(data))
		}
		return url.QueryEscape(UTF8(c.Str(v)))
	}
	var pairs []any
	switch v := c.Args[0].(type) {
	case *value.Dict:
		pairs = c.pairs(v)
	case *value.List, value.Tuple:
		pairs = value.Items(v)
	default:
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(text(v))
	}
	return strings.Join(Map(pairs, func(item any) string {
		return strings.Join(Map(c.unpack(item, 2), text), "=")
	}), "&")
}

func xmlAttributes(c Call) any {
	text := ""
	for _, e := range c.Dict(c.Args[0]).Entries() {
		v := c.Force(e.Value)
		if v == nil || !IsDefined(v) {
			continue
		}
		key := AsString(e.Key)
		if strings.ContainsAny(key, " \t\n\r\f\v/>=") {
			Failf("Invalid character in attribute name: %s", value.Repr(key))
		}
		text += " " + string(c.escape(key)) + `="` + string(c.escape(v)) + `"`
	}
	if !c.Bool(1) {
		text = strings.TrimPrefix(text, " ")
	}
	return text
}

func urlize(c Call) any {
	rel := append(strings.Fields(c.Text(c.Args[4])), "noopener")
	if c.Bool(2) {
		rel = append(rel, "nofollow")
	}
	slices.Sort(rel)
	attributes := ` rel="` + html.EscapeString(strings.Join(slices.Compact(rel), " ")) + `"`
	if c.Bool(3) {
		attributes += ` target="` + html.EscapeString(c.Show(3)) + `"`
	}
	parts := Must(pyregex.Compile(`((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)`, 0))
	words := Must(Must(pyregex.Compile(`(\s+)`, 0)).Split(string(c.escape(c.Args[0])), 0))
	for i, word := range words {
		if m := Must(parts.FullMatch(word)); m != nil {
			link, tail := m.Group(2), m.Group(3)
			for strings.Count(link, "(") > strings.Count(link, ")") && strings.HasPrefix(tail, ")") {
				link, tail = link+")", tail[1:]
			}
			words[i] = m.Group(1) + anchor(c, link, attributes) + tail
		}
	}
	return strings.Join(words, "")
}

// anchor returns word as a link if it is an address.
func anchor(c Call, word, attributes string) string {
	matches := func(pattern string) bool {
		return Must(Must(pyregex.Compile(pattern, pyregex.IgnoreCase)).FullMatch(word)) != nil
	}
	link := func(href, attributes, label string) string {
		return `<a href="` + href + `"` + attributes + ">" + label + "</a>"
	}
	const path, label = `(:\d{1,5})?([/?#]\S*)?`, `[\w%-]+\.`
	shown := word
	if limit := c.IntOr(1, len(word)); limit >= 0 && runeCount(word) > limit {
		shown = value.FromRunes(value.Runes(word)[:limit]...) + "..."
	}
	switch {
	case matches(`https?://((` + label + `)*[a-z]{2,63}|\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\])` + path):
		return link(word, attributes, shown)
	case matches(`(www\.(` + label + `)*[a-z]{2,63}|(` + label + `)+(com|net|int|edu|gov|org|info|mil))` + path):
		return link("https://"+word, attributes, shown)
	case matches(`(mailto:)?[^\s:@]+@\w[\w.-]*\.\w+`):
		address := strings.TrimPrefix(word, "mailto:")
		return link("mailto:"+address, "", address)
	case slices.ContainsFunc(value.Strings(c.Args[5]), func(s string) bool { return word != s && strings.HasPrefix(word, s) }):
		return link(word, attributes, word)
	}
	return word
}
