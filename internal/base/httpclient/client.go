// Package httpclient is the client behind uri, get_url, the url lookup and galaxy. It reaches what Python's urllib
// reaches, in the same way, which net/http's own client does not: that one refuses or rewrites many URLs, headers,
// cookies, proxies and certificates, and remembers its environment for the life of the process.
//
// No error and no response holds the credentials of a URL.
package httpclient

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/urlcreds"
)

// Client has the settings for some requests. It reads the trusted authorities once, so it must not outlive a task, and
// it is not safe for concurrent use.
type Client struct {
	// LookupEnv gives the proxies, the authorities and the place of netrc. Nil is the process's environment.
	LookupEnv func(name string) (string, bool)
	// Timeout bounds each wait for the server, not the whole exchange. Zero sets no limit.
	Timeout                    time.Duration
	NoProxy, NoNetrc, Insecure bool
	// CAPath is a file or a folder with the only authorities to trust.
	CAPath                string
	ClientCert, ClientKey string
	// Ciphers is a list in OpenSSL's format.
	Ciphers string
	// Socket is a Unix socket to connect to, in place of the URL's host.
	Socket string

	tls   *tls.Config
	trust *trust
}

// Request is one exchange, with its redirects and its authentication.
type Request struct {
	// Method is GET if it is empty.
	Method, URL string
	Header      http.Header
	// Body, if set, opens Size bytes to send, as often as that is needed.
	Body func() (io.ReadCloser, error)
	Size int64
	// The credentials, or else those in the URL, go only to a server that asks for them, unless BasicAtOnce is set.
	Username, Password string
	BasicAtOnce        bool
	// Redirects is all, safe, none, or anything else for urllib's way: safe, and a POST that becomes a GET.
	Redirects string
	// Unredirected are the headers to drop at any redirect. Credentials are always dropped at one to another server.
	Unredirected []string
	// Decompress unpacks a body that the server compressed with gzip.
	Decompress bool
}

// Response is the last answer to a request. The caller closes Body.
type Response struct {
	// Status is 200 for a file and for FTP too.
	Status int
	Reason string
	Header http.Header
	Body   io.ReadCloser
	// URL is where the answer came from, without credentials.
	URL        string
	Redirected bool
	// Cookies are those that the servers set on the way.
	Cookies []Cookie
}

func (c *Client) lookupEnv(name string) (string, bool) {
	if c.LookupEnv == nil {
		return os.LookupEnv(name)
	}
	return c.LookupEnv(name)
}

func (c *Client) getenv(name string) string {
	text, _ := c.lookupEnv(name)
	return text
}

// Do returns the last response, whatever its status.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	target, login, err := parseAddress(r.URL)
	if err != nil {
		return nil, err
	} else if target.scheme == "file" {
		return localFile(target)
	}
	if r.Username == "" && login != "" {
		r.Username, r.Password = login.Decoded()
	}
	if r.Method == "" {
		r.Method = http.MethodGet
	}
	if r.Header = r.Header.Clone(); r.Header == nil {
		r.Header = http.Header{}
	}
	c.authorizeAtOnce(&r, target)
	response, err := c.follow(ctx, &r, target)
	if err != nil {
		return nil, err
	}
	if r.Decompress && strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		if unpacked, err := gzip.NewReader(response.Body); err == nil {
			response.Body = body{unpacked, response.Body}
		} else if !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, response.Body.Close())
		}
	}
	return response, nil
}

type body struct {
	io.Reader
	io.Closer
}

const maxRedirects = 10

// follow makes the request, and again for each challenge and redirect.
func (c *Client) follow(ctx context.Context, r *Request, target address) (*Response, error) {
	var cookies jar
	once := func(authorization string) (*Response, error) {
		header := r.Header.Clone()
		if authorization != "" {
			header.Set("Authorization", authorization)
		}
		if stored := cookies.header(target); stored != "" && header.Get("Cookie") == "" {
			header.Set("Cookie", stored)
		}
		response, err := c.exchange(ctx, r, header, target)
		if err == nil {
			cookies.take(target, response.Header.Values("Set-Cookie"))
		}
		return response, err
	}
	for redirects := 0; ; redirects++ {
		response, err := once("")
		if err == nil && response.Status == http.StatusUnauthorized && r.Username != "" {
			if answer := r.answer(response, target); answer != "" {
				response.Body.Close()
				response, err = once(answer)
			}
		}
		if err != nil {
			return nil, err
		}
		response.URL, response.Redirected, response.Cookies = target.String(), redirects > 0, cookies
		location := response.Location()
		if location == "" || !r.follows(response.Status) {
			return response, nil
		} else if redirects == maxRedirects {
			response.Reason += fmt.Sprintf(", after %d redirects", maxRedirects)
			return response, nil
		}
		response.Body.Close()
		next, login, err := parseAddress(location)
		if err != nil {
			return nil, err
		}
		r.redirect(response.Status, target.mayShareWith(next), login)
		target = next
	}
}

// Location returns the absolute URL to which a response points, or "".
func (r *Response) Location() string {
	for _, name := range []string{"Location", "Uri"} {
		if link := r.Header.Get(name); link != "" {
			return Resolve(r.URL, link)
		}
	}
	return ""
}

func (r *Request) follows(status int) bool {
	safe := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		safe = safe || r.Redirects != "safe" && r.Method == http.MethodPost
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	default:
		return false
	}
	return r.Redirects == "all" || safe && r.Redirects != "none"
}

// redirect turns a request into the one that a redirect asks for.
func (r *Request) redirect(status int, sameServer bool, login urlcreds.Login) {
	keepsMethod := status >= http.StatusTemporaryRedirect || status == http.StatusMovedPermanently && r.Method != http.MethodPost
	if !keepsMethod && r.Method != http.MethodHead {
		r.Method, r.Body, r.Size = http.MethodGet, nil, 0
		r.Header.Del("Content-Type")
	}
	dropped := r.Unredirected
	if !sameServer {
		dropped = slices.Concat(dropped, []string{"Authorization", "Cookie", "Proxy-Authorization", "Host"})
		r.Username, r.Password = login.Decoded()
	}
	for _, name := range dropped {
		r.Header.Del(name)
	}
}

func localFile(target address) (*Response, error) {
	f, err := os.Open(urlcreds.Unescape(target.resource))
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if info, err := f.Stat(); err == nil {
		header.Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	}
	return &Response{Status: http.StatusOK, Header: header, Body: f, URL: target.String()}, nil
}
