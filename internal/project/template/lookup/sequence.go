package lookup

import (
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func sequence(c jinja.Call) any {
	terms := c.Rest
	if len(terms) == 0 && c.More.Len() > 0 {
		terms = []any{""}
	}
	var items []any
	for _, term := range terms {
		options, others := withOptions(c, sequenceWords(c.Str(term)),
			map[string]any{"start": 1, "end": nil, "count": nil, "stride": 1, "format": "%d"},
			"unrecognized arguments to with_sequence: ['%s'].")
		if len(others) > 0 {
			jinja.Failf("unrecognized arguments to with_sequence: %s", value.Repr(value.ListOf(others)))
		}
		items = append(items, count(c, options)...)
	}
	return jinja.NewList(items)
}

// sequenceWords turns the short form, [start-]end[/stride][:format], into the long one.
func sequenceWords(term string) (long []string) {
	const number = `(0[xX][0-9a-fA-F]+|0?[0-9a-fA-F]+)`
	short := plugin.Groups(`(?:`+number+`-)?`+number+`(?:/`+number+`)?(?::(.+))?`, term)
	for i, text := range short {
		if text != "" {
			long = append(long, [...]string{"start=", "end=", "stride=", "format="}[i]+text)
		}
	}
	if short == nil {
		return words(term)
	}
	return long
}

func count(c jinja.Call, options *value.Dict) []any {
	option := func(name string) int { return whole(name, options.At(name)) }
	start, stride, end, n := option("start"), option("stride"), 0, 0
	switch hasEnd, hasCount := options.At("end") != nil, options.At("count") != nil; {
	case hasEnd && hasCount:
		jinja.Failf("can't specify both count and end in with_sequence")
	case hasEnd:
		end = option("end")
	case !hasCount:
		jinja.Failf("must specify count or end in with_sequence")
	case option("count") == 0:
		stride = 0
	default:
		end = start + option("count")*stride - 1 // as if counting upwards, so counting down overshoots
	}
	switch {
	case stride > 0 && end < start:
		jinja.Failf("to count backwards make stride negative")
	case stride < 0 && end > start:
		jinja.Failf("to count forward don't make stride negative")
	case stride != 0:
		n = (end-start)/stride + 1
	}
	format := value.Str(options.At("format"))
	if jinja.CheckItems(n); stride == 0 {
		return nil
	}
	if strings.Count(format, "%") != 1 {
		jinja.Failf("bad formatting string: %s", format)
	}
	items := make([]any, n)
	for i := range items {
		items[i] = c.Printf(format, int64(start+i*stride))
	}
	return items
}
