package plugin

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

// Regexp compiles a pattern with the two flags that filters and tests offer.
func Regexp(pattern string, ignoreCase, multiline bool) *pyregex.Regexp {
	var flags pyregex.Flags
	if ignoreCase {
		flags |= pyregex.IgnoreCase
	}
	if multiline {
		flags |= pyregex.Multiline
	}
	return jinja.Must(pyregex.Compile(pattern, flags))
}

// Groups matches the whole of text against a fixed pattern and returns the groups, or nil if it does not match.
func Groups(pattern, text string) []string {
	re := Regexp(pattern, false, false)
	m := jinja.Must(re.FullMatch(text))
	if m == nil {
		return nil
	}
	groups := make([]string, re.Groups())
	for i := range groups {
		groups[i] = m.Group(i + 1)
	}
	return groups
}

// SplitURL is Python's urlsplit, which unlike net/url takes any text and decodes nothing. A port that is no number
// fails only what reads it.
func SplitURL(url string) *value.Dict {
	url = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(strings.TrimLeftFunc(url, func(r rune) bool { return r <= ' ' }))
	g := Groups(`(?s)(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?`, url)
	if strings.Contains(g[1], "[") != strings.Contains(g[1], "]") {
		jinja.Failf("Invalid IPv6 URL")
	}
	parts := value.DictOf("fragment", g[4], "hostname", nil, "netloc", g[1], "password", nil, "path", g[2], "port", nil,
		"query", g[3], "scheme", strings.ToLower(g[0]), "username", nil)
	login := Groups(`(?s)(?:([^:]*)(:.*)?(@))?(?:\[(.*)\]|([^:]*))(?::(.*))?`, g[1])
	if login[2] != "" {
		parts.Set("username", login[0])
	}
	if login[1] != "" {
		parts.Set("password", login[1][1:])
	}
	if host := login[3] + login[4]; host != "" {
		parts.Set("hostname", strings.ToLower(host))
	}
	if login[5] != "" {
		parts.Set("port", &value.Failure{Err: fmt.Errorf("Port could not be cast to integer value as '%s'", login[5])})
		if port, err := strconv.ParseUint(login[5], 10, 16); err == nil {
			parts.Set("port", port)
		}
	}
	return parts
}
