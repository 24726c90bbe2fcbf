package explain

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/vars"
)

// SplitKeys reads text such as users[0].name or sysctl['vm.swappiness'] as a variable and the keys that lead into it.
func SplitKeys(text string) (name string, keys []any, err error) {
	start := strings.IndexAny(text, ".[")
	if start < 1 {
		return text, nil, nil
	}
	step := regexp.MustCompile(`^(?:\.([^.\[]+)|\[(-?\d+)]|\['([^']*)']|\["([^"]*)"]|\[([^\]'"]+)])`)
	for rest := text[start:]; rest != ""; {
		m := step.FindStringSubmatch(rest)
		if m == nil {
			return "", nil, fmt.Errorf("'%s' is not a variable with keys. Write them as in users[0].name or sysctl['vm.swappiness'].", text)
		}
		var key any = strings.Join(m[1:], "")
		if n, err := strconv.ParseInt(m[1]+m[2], 10, 64); err == nil {
			key = n
		}
		keys, rest = append(keys, key), rest[len(m[0]):]
	}
	return text[:start], keys, nil
}

// narrow returns the part of a definition that keys lead to, and reports whether it has one. A template or a vault on
// the way stands for all that is inside it. Where a key is missing, near may name another.
func narrow(d vars.Definition, keys []any) (_ vars.Definition, has bool, near string) {
	for _, key := range keys {
		switch v := d.Value.(type) {
		case *value.Template, *value.Vaulted:
			return d, true, ""
		case *value.Dict:
			if d.Value, has = v.Lookup(key); !has {
				return d, false, diag.DidYouMean(value.Str(key), v.Names())
			}
			d.Pos = v.Where(value.Str(key)).Key.Or(d.Pos)
		case *value.List:
			i, isIndex := key.(int64)
			if i < 0 {
				i += int64(len(v.Items))
			}
			if !isIndex || i < 0 || i >= int64(len(v.Items)) {
				return d, false, ""
			}
			d.Value, d.Pos = v.Items[i], v.Pos(int(i)).Or(d.Pos)
		case value.View:
			if d.Value, has = v.Get(value.Str(key)); !has {
				return d, false, diag.DidYouMean(value.Str(key), v.Names())
			}
		default:
			return d, false, ""
		}
	}
	return d, true, ""
}
