package filter

import (
	"math"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addMath(l jinja.Library) {
	add := func(header string, f func(x, y float64) float64) {
		l.Add(header, 0, func(c jinja.Call) any {
			if !jinja.IsNumber(c.Args[0]) || !jinja.IsNumber(c.Args[1]) {
				jinja.Failf("%s() can only be used on numbers", header[:strings.Index(header, "(")])
			}
			return f(c.Float(0), c.Float(1))
		})
	}
	add("pow(x, y)", jinja.Pow)
	add("root(x, base=2)", func(x, base float64) float64 {
		if base == 0 {
			jinja.Failf("float division by zero")
		} else if base == 2 && x == 0 {
			return x
		}
		return jinja.Pow(x, 1/base)
	})
	add("log(x, base=2.718281828459045)", func(x, base float64) float64 {
		if x <= 0 || base <= 0 || base == 1 {
			jinja.Failf("math domain error")
		}
		if whole := math.Round(math.Log10(x)); base == 10 && math.Pow10(int(whole)) == x {
			return whole
		} else if base == 10 {
			return math.Log10(x)
		}
		return jinja.Log(x) / jinja.Log(base)
	})
	l.Add("human_readable(size, isbits=False, unit=None)", 0, humanReadable)
	l.Add("human_to_bytes(size, default_unit=None, isbits=False)", 0, humanToBytes)
}

// sizeUnits has the letter of each power of 1024.
const sizeUnits = "BKMGTPEZY"

func humanReadable(c jinja.Call) any {
	if !jinja.IsNumber(c.Args[0]) {
		jinja.Failf("human_readable() failed on bad input: %s is not a number", jinja.TypeName(c.Args[0]))
	}
	size, unit, power := c.Float(0), strings.ToUpper(c.StringOr(2, "")), len(sizeUnits)-1
	for power > 0 && (c.Args[2] == nil && size < math.Ldexp(1, 10*power) || c.Args[2] != nil && unit != sizeUnits[power:power+1]) {
		power--
	}
	suffix := "Bytes"
	if c.Bool(1) {
		suffix = "bits"
	}
	if power > 0 {
		suffix = sizeUnits[power:power+1] + suffix[:1]
	}
	return c.Printf("%.2f %s", value.Tuple{math.Ldexp(size, -10*power), suffix})
}

func humanToBytes(c jinja.Call) any {
	parts := plugin.Groups(`([0-9]*\.?[0-9]+)\s*([A-Za-z]*)\s*`, c.Show(0))
	if parts == nil {
		jinja.Failf("human_to_bytes() can't interpret following string: %s", c.Show(0))
	}
	unit := parts[1]
	if unit == "" {
		unit = c.StringOr(1, "B")
	}
	letter, word := "B", "byte"
	if c.Bool(2) {
		letter, word = "b", "bit"
	}
	power := strings.Index(sizeUnits, strings.ToUpper(unit[:min(1, len(unit))]))
	prefixes := strings.Split(",kilo,mega,giga,tera,peta,exa,zetta,yotta", ",")
	if power < 0 || len(unit) > 1 && unit != sizeUnits[power:power+1]+letter && strings.ToLower(unit) != prefixes[power]+word {
		jinja.Failf("human_to_bytes() can't interpret following string: %s (expected a unit such as K, K%s or kilo%s)", c.Show(0), letter, word)
	}
	n, _ := jinja.ToInt(math.RoundToEven(math.Ldexp(jinja.Must(strconv.ParseFloat(parts[0], 64)), 10*power)), 10)
	return n
}
