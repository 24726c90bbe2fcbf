package ini

import (
	"fmt"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// Interpolate fills in %% and, from a section's options, %(key)s.
func (d Dialect) Interpolate(text string, options *value.Dict) (string, error) {
	return d.interpolate(text, options, 0)
}

func (d Dialect) interpolate(text string, options *value.Dict, depth int) (string, error) {
	var done strings.Builder
	for {
		plain, rest, found := strings.Cut(text, "%")
		if done.WriteString(plain); !found {
			return done.String(), nil
		}
		if rest, escaped := strings.CutPrefix(rest, "%"); escaped {
			done.WriteByte('%')
			text = rest
			continue
		}
		key, rest, closed := strings.Cut(rest, ")s")
		if !closed || !strings.HasPrefix(key, "(") {
			return "", fmt.Errorf("'%%' must be followed by '%%' or '(', found: %s", value.Repr(text[len(plain):]))
		}
		named, ok := options.At(d.Key(key[1:])).(string)
		if !ok || depth >= 10 {
			return "", fmt.Errorf("Bad value substitution: '%s' is missing or refers to itself", key[1:])
		}
		filled, err := d.interpolate(named, options, depth+1)
		if err != nil {
			return "", err
		}
		done.WriteString(filled)
		text = rest
	}
}
