package expressions

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
)

// difference is a case that has been shrunk, with both outcomes, and muster's outcome of each of its operands.
type difference struct {
	*node
	got, want string
	operands  []string
}

// calls reports whether the outermost form matches a pattern.
func (d difference) calls(pattern string) bool { return matches(pattern, strings.Join(d.pieces, "_")) }

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func (d difference) oneFails() bool { return failed(d.got) != failed(d.want) }

// listed holds the differences that are meant, each under some words of its line in the manual. The first that covers a
// case counts.
var listed = []struct {
	words  string
	covers func(difference) bool
}{
	{"keep the order of their inputs", func(d difference) bool {
		letters := func(text string) string { return string(slices.Sorted(slices.Values([]byte(text)))) }
		return d.calls(`union|intersect|difference`) && letters(d.got) == letters(d.want) && !matches(`^(\[[-\d, ]*\])*$`, strings.Join(d.operands, ""))
	}},
	{"`first_found` passes over an empty name", func(d difference) bool { return d.calls(`first_found`) && slices.Contains(d.operands, "''") }},
	{"`%s` in a datetime's `strftime` heeds its zone", func(d difference) bool {
		return d.calls(`\.strftime`) && strings.Contains(d.operands[0], "tzinfo") && d.operands[1] == "'%s'"
	}},
	{"The number 0 is no address", func(d difference) bool { return d.calls(`ansible.utils`) && d.operands[0] == "0" }},
	{"`flattened` goes on after", func(d difference) bool {
		return d.calls(`flattened`) && strings.Contains(strings.Join(d.operands, ""), "'None'")
	}},
	{"The address filters keep IPv4 and IPv6 apart", func(d difference) bool {
		return d.calls(`network_in_|reduce_on_network|ipsubnet\(_\)`) && !oneFamily(d.operands)
	}},
	{"`cidr_merge('span')` covers", func(d difference) bool { return d.calls(`'span'`) && !d.oneFails() }},
	{"the `strftime` filter knows `%f`", func(d difference) bool { return d.calls(`\| strftime`) && matches("%[fZ]", d.operands[0]) }},
	{"`groupby` uses its `default`", func(d difference) bool { return d.calls(`groupby.*default=`) && strings.HasPrefix(d.want, "undefined") }},
	{"What is not text is no filter", func(d difference) bool {
		return d.calls(`is (filter|test|uri)|hwaddr|macaddr|slaac`) && slices.ContainsFunc(d.operands, func(v string) bool { return !matches(`^['"]`, v) })
	}},
	{"`json_query` and `subelements` take a tuple", func(d difference) bool {
		return d.calls(`json_query|subelements`) && matches(`\(1, 2\)|range|encode|partition|split(ext|drive)`, d.String())
	}},
	{"A template fails once it builds", func(d difference) bool { return matches(`the result would (have more|be longer)`, d.got) }},
	{"A function prints as `<function>`", func(d difference) bool { return matches(`(?i)built-in.method|bound.method`, d.want) }},
	{"`type_debug` has one name for all methods", func(d difference) bool {
		return d.got == "'builtin_function_or_method'" && d.want == "'method'"
	}},
	{"`min_by` and `max_by`", func(d difference) bool {
		return d.calls(`json_query`) && matches(`function m(in|ax)_by\(\), invalid type for value: \w+, expected one of: \['number', 'string'\]`, d.want)
	}},
	{"a set filter given a string and a list of lists", func(d difference) bool {
		return d.calls(`union|intersect|difference`) && matches(`'in <string>' requires string as left|can only concatenate (list \(not "str"|str \(not "list")`, d.want)
	}},
	{"The `subelements` lookup leaves its input as it was", func(d difference) bool {
		return !d.oneFails() && strings.Contains(d.String(), "query('subelements', users, 'tags'") && strings.Count(d.String(), "users") > 1 &&
			strings.Count(d.got, "tags") > strings.Count(d.want, "tags")
	}},
	{"Where Ansible trips over its own code", func(d difference) bool {
		return failed(d.want) && matches(`unhashable type|not taggable|a string or stream input|can only concatenate .*_AnsibleLazy|__init__\(\) missing|'LooseVersion' object|multiple values for keyword argument 'allow_unicode'|`+
			`cannot represent an object', \(|'[DFTe]' is a bad directive|valid IP address from -|'env' failed: list index`, d.want)
	}},
	{"are not valid in an encoding other than UTF-8", func(d difference) bool {
		return d.calls(`decode\(_`) && failed(d.got) && matches(`\\udc|\\\\x`, d.want)
	}},
	{"An argument of a type that the documentation does not allow", func(d difference) bool {
		return (d.oneFails() || d.calls(`errors=|type_debug|x.sort`)) && d.hasMistyped()
	}},
	{"An operand that is undefined or has failed", func(d difference) bool {
		return (d.oneFails() || d.calls(`set _ = `)) && slices.ContainsFunc(d.operands, failed)
	}},
}

// oneFamily reports whether some values are all addresses, and all of one version.
func oneFamily(values []string) bool {
	versions := map[bool]bool{}
	for _, text := range values {
		host, bits, _ := strings.Cut(strings.Trim(text, "'"), "/")
		address, err := netip.ParseAddr(host)
		if matches(`^\d{1,3}$`, host) && len(values) == 2 && text == values[1] {
			continue // a size, to ipsubnet
		} else if err != nil || address.Is4() && bits == "33" {
			return false
		}
		versions[address.Is4()] = true
	}
	return len(versions) < 2
}

func (n *node) hasMistyped() bool {
	return n.mistyped || slices.ContainsFunc(n.children, (*node).hasMistyped)
}

// reason returns the words under which a difference is listed, or "".
func (d difference) reason() string {
	for _, entry := range listed {
		if !strings.HasPrefix(d.got, "panic") && entry.covers(d) {
			return entry.words
		}
	}
	return ""
}

func TestTheManualListsWhatIsExcused(t *testing.T) {
	page := string(jinja.Must(os.ReadFile("../../../docs/differences/templates.md")))
	for _, entry := range listed {
		if !strings.Contains(page, entry.words) {
			t.Errorf("the manual lacks %q", entry.words)
		}
	}
}
