package httpclient

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
)

// address is a URL without credentials. Its resource, the path and the query, goes to the server as it was written.
type address struct{ scheme, authority, resource string }

var defaultPorts = map[string]string{"http": "80", "https": "443", "ftp": "21"}

func parseAddress(text string) (address, urlcreds.Login, error) {
	text, login := urlcreds.Cut(strings.TrimSpace(text))
	scheme, rest, _ := strings.Cut(text, ":")
	rest, _, _ = strings.Cut(rest, "#")
	a := address{scheme: strings.ToLower(scheme), resource: rest}
	if rest, ok := strings.CutPrefix(rest, "//"); ok {
		end := strings.IndexAny(rest+"/", "/?")
		a.authority, a.resource = rest[:end], escape(rest[end:])
	}
	switch {
	case a.scheme == "file":
	case defaultPorts[a.scheme] == "":
		return a, "", errors.New("unknown url type; muster supports http, https, ftp and file")
	case a.host() == "" || a.authority != escape(a.authority):
		return a, "", errors.New("the URL has no host, or one with spaces or characters that are not ASCII")
	}
	return a, login, nil
}

// escape encodes only what cannot stand in a request's first line.
func escape(text string) string {
	var out []byte
	for _, c := range []byte(text) {
		if c <= ' ' || c > '~' {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func (a address) String() string { return a.scheme + "://" + a.authority + a.resource }

func (a address) host() string { return strings.ToLower((&url.URL{Host: a.authority}).Hostname()) }

func (a address) hostPort() string {
	return net.JoinHostPort(urlcreds.Unescape(a.host()), cmp.Or((&url.URL{Host: a.authority}).Port(), defaultPorts[a.scheme]))
}

func (a address) requestURI() string { return "/" + strings.TrimPrefix(a.resource, "/") }

func (a address) path() string {
	path, _, _ := strings.Cut(a.requestURI(), "?")
	return path
}

// mayShareWith reports whether credentials for a may go to another address. It allows for the step up to https.
func (a address) mayShareWith(to address) bool {
	return a.scheme == to.scheme && a.hostPort() == to.hostPort() || to.scheme == "https" && strings.EqualFold(a.authority, to.authority)
}

// SameServer reports whether the credentials for one URL may be sent to another.
func SameServer(home, other string) bool {
	from, _, fromErr := parseAddress(home)
	to, _, toErr := parseAddress(other)
	return fromErr == nil && toErr == nil && from.mayShareWith(to)
}

// Path returns the path of a URL as it was written.
func Path(text string) string {
	a, _, _ := parseAddress(text) // one that is not valid has none
	return a.path()
}

// Resolve returns the URL to which a link leads from base. A relative link keeps base's credentials.
func Resolve(base, link string) string {
	if scheme, _, found := strings.Cut(link, ":"); found && !strings.ContainsAny(scheme, "/?#") {
		return link
	}
	scheme, rest, _ := strings.Cut(base, "://")
	end := strings.IndexAny(rest+"/", "/?#")
	root := scheme + "://" + rest[:end]
	path, _, _ := strings.Cut(rest[end:], "?")
	switch {
	case strings.HasPrefix(link, "//"):
		return scheme + ":" + link
	case link == "" || link[0] == '#':
		return base
	case link[0] == '?':
		return root + path + link
	case link[0] != '/':
		link = cmp.Or(path[:strings.LastIndexByte(path, '/')+1], "/") + link
	}
	end = strings.IndexAny(link+"?", "?#")
	// net/url removes the dot segments. As a Path, the text keeps its escapes.
	return root + new(url.URL).ResolveReference(&url.URL{Path: link[:end]}).Path + link[end:]
}
