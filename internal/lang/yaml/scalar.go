package yaml

import (
	"bytes"
	"encoding/base64"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/muster/muster/internal/lang/value"
)

const quotedStyles = goyaml.SingleQuotedStyle | goyaml.DoubleQuotedStyle | goyaml.LiteralStyle | goyaml.FoldedStyle

func (b *builder) scalar(n *goyaml.Node, tag string, trusted bool) (any, error) {
	if tag == "" {
		tag = b.inferTag(n)
	}
	var v any
	var ok bool
	switch tag {
	case "", "!!str", "!!python/unicode":
		return b.text(n.Value, b.pos(n), trusted), nil
	case "!vault-encrypted":
		b.Warn.Deprecatef(b.pos(n), "Use of the YAML `!vault-encrypted` tag is deprecated. Use the `!vault` tag instead.")
		fallthrough
	case "!vault":
		return b.vaulted(n.Value, b.pos(n)), nil
	case "!!null":
		return nil, nil
	case "!!bool":
		v, ok = value.Bool(n.Value)
	case "!!int":
		v, ok = parseInt(n.Value)
	case "!!float":
		v, ok = parseFloat(n.Value)
	case "!!timestamp":
		v, ok = parseTime(n.Value)
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		v, ok = value.Bytes(data), err == nil
	default:
		return nil, b.unknownTag(n)
	}
	if !ok {
		return nil, failf(b.pos(n), "%.60s is not a valid %s.", value.Repr(n.Value), tag[2:]).
			WithHint("Quote the value if it is meant as text.")
	}
	return v, nil
}

// inferTag gives a type to a scalar that has no tag. PyYAML also gives one to a quoted scalar after a lone !, which
// is how it writes numbers when told to quote everything. The parser drops that !, but starts the node there.
func (b *builder) inferTag(n *goyaml.Node) string {
	tag := implicitTag(n.Value)
	switch quoted := n.Style&quotedStyles != 0; {
	case tag == "":
	case quoted && !b.hasBang(n), n.Value == "" && b.hasBang(n):
		return ""
	}
	return tag
}

func (b *builder) hasBang(n *goyaml.Node) bool {
	if b.bangs == nil {
		b.bangs = loneBangs(b.source)
	}
	return b.bangs[[2]int{n.Line, n.Column}]
}

// loneBangs returns the line and column of each ! that has a blank after it.
func loneBangs(source []byte) map[[2]int]bool {
	bangs := map[[2]int]bool{}
	if !bytes.Contains(source, []byte("!")) {
		return bangs
	}
	line, column, text := 1, 1, []rune(string(source))
	for i, r := range text {
		if r == '!' && isBlankOrEnd(at(text, i+1)) {
			bangs[[2]int{line, column}] = true
		}
		if column++; isBreak(r) && (r != '\r' || at(text, i+1) != '\n') {
			line, column = line+1, 1
		}
	}
	return bangs
}

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) })
}

// The forms of yaml.org/type, as far as PyYAML accepts them.
var (
	intPattern   = lazyPattern(`[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)`)
	floatPattern = lazyPattern(`(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?|[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*` +
		`|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)`)
	timePattern = lazyPattern(`(\d{4})-(\d\d?)-(\d\d?)` +
		`(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|([-+])(\d\d?)(?::(\d\d))?))?)?`)
)

// implicitTag returns the type that YAML 1.1 gives an unquoted scalar, or "" for a string.
func implicitTag(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return "!!bool"
	}
	switch {
	case strings.IndexByte("0123456789+-.", text[0]) < 0 || strings.Count(text, ".") > 1:
		return ""
	case text[0] != '0' && strings.Trim(text, "0123456789") == "", intPattern().MatchString(text):
		return "!!int"
	case floatPattern().MatchString(text):
		return "!!float"
	case len(text) >= len(time.DateOnly) && text[4] == '-' && timePattern().MatchString(text):
		return "!!timestamp"
	}
	return ""
}

// splitSign returns a number's sign, "-" or "", and the rest without its underscores.
func splitSign(text string) (sign, digits string) {
	text = strings.ReplaceAll(text, "_", "")
	if rest, ok := strings.CutPrefix(text, "-"); ok {
		return "-", rest
	}
	return "", strings.TrimPrefix(text, "+")
}

// maxSexagesimal bounds the length of a number in base 60, whose conversion takes more than linear time.
const maxSexagesimal = 4300

func parseInt(text string) (any, bool) {
	sign, digits := splitSign(text)
	if !strings.Contains(digits, ":") {
		return value.ParseInt(sign+digits, 0)
	}
	sum, part, sixty := new(big.Int), new(big.Int), big.NewInt(60)
	for field := range strings.SplitSeq(digits, ":") {
		if _, ok := part.SetString(sign+field, 10); !ok || len(digits) > maxSexagesimal {
			return nil, false
		}
		sum.Add(sum.Mul(sum, sixty), part)
	}
	return value.Int(sum), true
}

func parseFloat(text string) (any, bool) {
	sign, digits := splitSign(strings.ToLower(text))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	fields := strings.Split(digits, ":")
	sum, base := 0.0, 1.0
	for i := range fields {
		part, err := strconv.ParseFloat(fields[len(fields)-1-i], 64)
		if err != nil && !math.IsInf(part, 0) {
			return nil, false
		}
		sum += float64(part * base) // the conversion forbids a fused multiply-add, which would round differently
		base *= 60
	}
	if sign != "" {
		sum = -sum
	}
	return sum, true
}

func parseTime(text string) (any, bool) {
	m := timePattern().FindStringSubmatch(text)
	if m == nil {
		return nil, false
	}
	field := func(i int) int {
		n, _ := strconv.Atoi(m[i])
		return n
	}
	zone := time.UTC
	if offset := field(10)*3600 + field(11)*60; m[9] == "-" {
		zone = time.FixedZone("", -offset)
	} else if offset != 0 {
		zone = time.FixedZone("", offset)
	}
	micro, _ := strconv.Atoi((m[7] + "000000")[:6])
	t := time.Date(field(1), time.Month(field(2)), field(3), field(4), field(5), field(6), micro*1000, zone)
	valid := t.Year() > 0 && int(t.Month()) == field(2) && t.Day() == field(3) && t.Hour() == field(4) &&
		t.Minute() == field(5) && field(10) < 24
	return value.Time{Time: t, DateOnly: m[4] == "", Aware: m[8] != ""}, valid
}
