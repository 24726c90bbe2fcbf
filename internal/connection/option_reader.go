package connection

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

// A optionReader is one resolution's view of the variables. It keeps the first error.
type optionReader struct {
	vars config.Vars
	err  error
}

func (in *optionReader) fail(err error) { in.err = cmp.Or(in.err, err) }

func (in *optionReader) failf(format string, args ...any) {
	in.fail(diag.Errorf(diag.Variables, diag.Pos{}, format, args...))
}

func (in *optionReader) variable(o option) (any, bool) {
	for _, name := range o.vars {
		v, found, err := in.vars(name)
		in.fail(err)
		if found && v != nil && v != value.Omit {
			return v, true
		}
	}
	return nil, false
}

// text returns an option's variable, else the first of given that is not empty, else the configuration's.
func (in *optionReader) text(o option, given ...string) string {
	if v, found := in.variable(o); found {
		return value.Str(v)
	}
	return cmp.Or(cmp.Or(given...), o.fallback)
}

// line is text that is to be split into arguments.
func (in *optionReader) line(o option, given ...string) string {
	text := in.text(o, given...)
	if strings.ContainsAny(text, `'"\`) {
		if _, err := shell.Split(text); err != nil {
			in.failf("%s cannot be split into arguments: %w", o.name(), err)
		}
	}
	return text
}

func (in *optionReader) number(o option, given int) int {
	text := ""
	if given != 0 {
		text = strconv.Itoa(given)
	}
	text = strings.TrimSpace(in.text(o, text))
	if text == "" {
		return 0
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 24)
	if err != nil {
		in.failf("%s must be a whole number, not %q", o.name(), text)
	}
	return int(n)
}

func (in *optionReader) truth(o option, given string) bool {
	text := in.text(o, given)
	truth, ok := value.Bool(text)
	if !ok && text != "" {
		in.failf("%s must be true or false, not %q", o.name(), text)
	}
	return truth
}

// list returns a list, or text with commas, as words.
func (in *optionReader) list(o option) string {
	v, found := in.variable(o)
	if text, isText := v.(string); isText {
		return shell.Join(strings.FieldsFunc(strings.ReplaceAll(text, ", ", ","), func(r rune) bool { return r == ',' }))
	} else if found {
		return shell.Join(value.Strings(v))
	}
	return o.fallback
}

// pairs returns a mapping as NAME=value words.
func (in *optionReader) pairs(o option) string {
	v, found := in.variable(o)
	dict, ok := v.(*value.Dict)
	if found && !ok {
		in.failf("%s must be a mapping, not a %s", o.name(), value.TypeName(v))
	}
	var pairs []string
	for name, v := range dict.All() {
		pairs = append(pairs, name+"="+value.Str(v))
	}
	return shell.Join(pairs)
}

// checkName refuses a name that a program would take for an option, or that a ProxyCommand's shell would run.
func (in *optionReader) checkName(what, name string, spacious bool) {
	unsafe := "\"`;&|<>()'"
	if !spacious {
		unsafe += " $\\"
	}
	if strings.HasPrefix(name, "-") || strings.ContainsAny(name, unsafe) || strings.ContainsFunc(name, unicode.IsControl) {
		in.failf("the %s %q is not a name that can be passed to a program safely", what, name)
	}
}
