package filter

import (
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addRegex(l jinja.Library) {
	l.Add("regex_replace(value='', pattern='', replacement='', ignorecase=False, multiline=False, count=0, mandatory_count=0)", 0,
		func(c jinja.Call) any {
			text, n, err := plugin.Regexp(c.String(1), c.Bool(3), c.Bool(4)).Sub(c.String(2), bytesOf(c, 0), c.Int(5))
			if jinja.Check(err); c.Bool(6) && n != c.Int(6) {
				jinja.Failf("'%s' should match %d times, but matches %d times in '%s'", c.Show(1), c.Int(6), n, c.Show(0))
			}
			return text
		})
	l.Add("regex_findall(value, regex, multiline=False, ignorecase=False)", 0, findAll)
	l.Add("regex_search(value, regex, *groups, ignorecase=False, multiline=False, **ignored)", 0, search)
	l.Add("regex_escape(string, re_type='python')", 0, func(c jinja.Call) any {
		switch c.Args[1] {
		case "python":
			return pyregex.Escape(bytesOf(c, 0))
		case "posix_basic":
			return strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ".", `\.`, "^", `\^`, "$", `\$`, "*", `\*`).Replace(bytesOf(c, 0))
		case "posix_extended":
			jinja.Failf("Regex type (posix_extended) not yet implemented")
		}
		return fail("Invalid regex type (%s)", c.Show(1))
	})
}

func findAll(c jinja.Call) any {
	re := plugin.Regexp(c.String(1), c.Bool(3), c.Bool(2))
	return jinja.NewList(jinja.Map(jinja.Must(re.FindAll(bytesOf(c, 0), 0)), func(m *pyregex.Match) any {
		if re.Groups() < 2 {
			return m.Group(re.Groups())
		}
		groups := make(value.Tuple, re.Groups())
		for i := range groups {
			groups[i] = m.Group(i + 1)
		}
		return groups
	}))
}

func search(c jinja.Call) any {
	re := plugin.Regexp(c.String(1), c.Bool(2), c.Bool(3))
	references := jinja.Map(c.Rest, func(arg any) []string {
		parts := plugin.Groups(`\\(?:g<(\S+)>|(\d+)).*`, c.Str(arg))
		if parts == nil {
			jinja.Failf("Unknown argument")
		}
		return parts
	})
	m := jinja.Must(re.Search(bytesOf(c, 0)))
	if m == nil {
		return nil
	} else if len(references) == 0 {
		return m.Group(0)
	}
	return jinja.NewList(jinja.Map(references, func(reference []string) any {
		group, err := strconv.Atoi(reference[1])
		if err != nil {
			group = slices.Index(re.Names(), reference[0])
		}
		if group < 0 || group > re.Groups() {
			jinja.Failf("no such group")
		} else if !m.Matched(group) {
			return nil
		}
		return m.Group(group)
	}))
}
