package httpclient

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Cookie is a cookie exactly as the server wrote it, with any quotes, brackets and spaces.
type Cookie struct {
	Name, Value string
	// Bare is true of a name that came without an equals sign.
	Bare bool

	domain, path     string
	hostOnly, secure bool
}

// jar holds the cookies of one request and its redirects, by domain and path as Python lists them.
type jar []Cookie

func (j *jar) take(from address, headers []string) {
	for _, header := range headers {
		cookie, expired := parseCookie(header, from)
		if cookie.Name == "" || !cookie.isFor(from.host()) {
			continue
		}
		samePlace := func(c Cookie) bool { return c.domain == cookie.domain && c.path == cookie.path }
		switch at := slices.IndexFunc(*j, func(c Cookie) bool { return samePlace(c) && c.Name == cookie.Name }); {
		case at >= 0 && expired:
			*j = slices.Delete(*j, at, at+1)
		case at >= 0:
			(*j)[at] = cookie
		case !expired && len(*j) < maxCookies:
			at = len(*j)
			for i := range *j {
				if samePlace((*j)[i]) {
					at = i + 1
				}
			}
			*j = slices.Insert(*j, at, cookie)
		}
	}
}

const maxCookies = 3000

func parseCookie(header string, from address) (c Cookie, expired bool) {
	fields := strings.Split(header, ";")
	name, text, hasValue := strings.Cut(fields[0], "=")
	c = Cookie{Name: strings.TrimSpace(name), Value: strings.TrimSpace(text), Bare: !hasValue, domain: from.host(), hostOnly: true}
	c.path = cmp.Or(from.path()[:strings.LastIndexByte(from.path(), '/')], "/")
	hasAge := false
	for _, field := range fields[1:] {
		name, text, _ := strings.Cut(field, "=")
		switch text = strings.Trim(text, ` "`); strings.ToLower(strings.TrimSpace(name)) {
		case "domain":
			c.domain, c.hostOnly = cmp.Or(strings.ToLower(strings.TrimPrefix(text, ".")), c.domain), text == ""
		case "path":
			c.path = cmp.Or(text, c.path)
		case "secure":
			c.secure = true
		case "max-age":
			if seconds, err := strconv.Atoi(text); err == nil {
				expired, hasAge = seconds <= 0, true
			}
		case "expires":
			for _, layout := range []string{http.TimeFormat, "Mon, 02-Jan-2006 15:04:05 MST", "Mon, 02-Jan-06 15:04:05 MST", time.RFC1123, time.RFC850} {
				if end, err := time.Parse(layout, text); err == nil && !hasAge {
					expired = end.Before(time.Now())
				}
			}
		}
	}
	return c, expired
}

func (c Cookie) isFor(host string) bool {
	return host == c.domain || !c.hostOnly && strings.Contains(c.domain, ".") && strings.HasSuffix(host, "."+c.domain)
}

// header returns the cookies to send to an address, those of the longest paths first.
func (j jar) header(to address) string {
	var pairs []string
	for _, c := range slices.SortedStableFunc(slices.Values(j), func(a, b Cookie) int { return len(b.path) - len(a.path) }) {
		switch under := strings.HasPrefix(to.path()+"/", strings.TrimSuffix(c.path, "/")+"/"); {
		case !under || !c.isFor(to.host()) || c.secure && to.scheme != "https":
		case c.Bare:
			pairs = append(pairs, c.Name)
		default:
			pairs = append(pairs, c.Name+"="+c.Value)
		}
	}
	return strings.Join(pairs, "; ")
}
