package lookup

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

// nameAndOptions reads a term such as "some name key=value". The name may hold spaces.
func nameAndOptions(c jinja.Call, term string, defaults map[string]any, refusal string) (string, *value.Dict) {
	parts := plugin.Groups(`(?s)(.*?)(?:\s+(\w+=.*))?`, term)
	options, others := withOptions(c, words(parts[1]), defaults, refusal)
	if len(others) > 0 {
		jinja.Failf("Unrecognized value after key=value parameters: %s", strings.Join(others, " "))
	}
	return parts[0], options
}

// words cuts a term at spaces. The value in key=value may stand between quotes, and may hold escapes.
func words(term string) []string {
	re := plugin.Regexp(`(\w+=)(?:"([^"]*)"|'([^']*)')(?!\S)|(\S+)`, false, false)
	return jinja.Map(jinja.Must(re.FindAll(term, 0)), func(m *pyregex.Match) string {
		return jinja.Unescape(jinja.Must(m.Expand(`\1\2\3\4`)))
	})
}

// flag reads an option that may be written as a word, such as "yes". As in Ansible, all that does not say yes says no.
func flag(v any) bool {
	truth, _ := value.Bool(v)
	return truth
}

// strictFlag is [flag] for an option that a slip of the pen must not turn off.
func strictFlag(v any) bool {
	if _, ok := value.Bool(v); !ok && v != nil {
		jinja.Failf("%s is not a valid boolean", value.Repr(v))
	}
	return flag(v)
}

func whole(name string, v any) int {
	n, ok := jinja.ToInt(v, 0)
	if !ok {
		jinja.Failf("The option '%s' has an invalid value: %s is not an integer", name, value.Repr(v))
	}
	return jinja.AsInt(n)
}

// withOptions reads the key=value words of a term over the options of the call, and returns the other words. A key
// that is not among the defaults is refused.
func withOptions(c jinja.Call, words []string, defaults map[string]any, refusal string) (*value.Dict, []string) {
	options := value.Of(defaults).(*value.Dict)
	options.Update(c.More)
	var others []string
	for _, word := range words {
		key, text, found := strings.Cut(word, "=")
		if _, known := defaults[key]; found && !known {
			jinja.Failf(refusal+" The options are %s.", key, strings.Join(slices.Sorted(maps.Keys(defaults)), ", "))
		} else if found {
			options.Set(key, text)
		} else {
			others = append(others, word)
		}
	}
	return options, others
}
