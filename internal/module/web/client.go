// Package web holds the modules that speak HTTP, and the one client that every module uses for it.
package web

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/value"
	"github.com/muster/muster/internal/wire"
)

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewResource[getURL]("get_url", "Download a file to the host."),
		module.NewProcedure[uri]("uri", "Make an HTTP request from the host."),
	}
}

// options are the parameters that get_url and uri share.
type options struct {
	URL            string      `arg:"url,required" doc:"An http, https or file URL."`
	Headers        *value.Dict `arg:"headers" doc:"More headers for the request."`
	Unredirected   []string    `arg:"unredirected_headers" doc:"Headers to drop at any redirect. Credentials are always dropped at one to another server."`
	Agent          string      `arg:"http_agent" default:"ansible-httpget" doc:"The User-Agent header."`
	Username       string      `arg:"url_username" aliases:"user,username" doc:"The user for Basic or Digest authentication."`
	Password       string      `arg:"url_password,secret" aliases:"password" doc:"That user's password."`
	ForceBasicAuth bool        `arg:"force_basic_auth" default:"false" doc:"Send the credentials at once, without waiting to be asked."`
	UseNetrc       bool        `arg:"use_netrc" default:"true" doc:"Take credentials from ~/.netrc."`
	UseGSSAPI      bool        `arg:"use_gssapi" default:"false" doc:"Kerberos authentication, which muster refuses."`
	UseProxy       bool        `arg:"use_proxy" default:"true" doc:"Obey http_proxy, https_proxy and no_proxy."`
	ValidateCerts  bool        `arg:"validate_certs" default:"true" doc:"Check the server's certificate and name."`
	ClientCert     string      `arg:"client_cert,path" doc:"A PEM file with the client's certificate, and perhaps its key."`
	ClientKey      string      `arg:"client_key,path" doc:"A PEM file with the client's key."`
	Ciphers        []string    `arg:"ciphers" doc:"The only cipher suites to offer up to TLS 1.2, each by its OpenSSL name."`
	Decompress     bool        `arg:"decompress" default:"true" doc:"Unpack an answer that the server compressed with gzip."`
	Force          bool        `arg:"force" default:"false" doc:"Ask for a fresh copy, whatever is cached or already downloaded."`
}

// request is one exchange, with its redirects and its authentication.
type request struct {
	options
	host   *module.Reader
	method string
	header http.Header
	body   *wire.Payload
	// timeout bounds each wait for the server, not the whole exchange.
	timeout time.Duration
	// redirects is all, safe, urllib2 or none.
	redirects      string
	caPath, socket string
	// cookies are those that the servers set on the way.
	cookies    []*http.Cookie
	redirected bool
}

func (o options) request(host *module.Reader, method string, seconds int) *request {
	r := &request{options: o, host: host, method: method, header: http.Header{}, timeout: time.Duration(seconds) * time.Second, redirects: "urllib2"}
	r.header.Set("User-Agent", o.Agent)
	r.header.Set("Accept-Encoding", "identity")
	if o.Force {
		r.header.Set("Cache-Control", "no-cache")
	}
	return r
}

// send returns the last response, whatever its status.
func (r *request) send() (*http.Response, error) {
	target, err := url.Parse(r.URL)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which may hold a password
	}
	password, _ := target.User.Password()
	if r.host.Hide(password); target.User != nil && r.Username == "" {
		r.Username, r.Password = target.User.Username(), password
	}
	switch target.User = nil; {
	case r.UseGSSAPI:
		return nil, errors.New("muster does not support use_gssapi")
	case target.Scheme == "file":
		return localFile(target)
	case target.Scheme != "http" && target.Scheme != "https":
		return nil, fmt.Errorf("unknown url type: '%s'; muster supports http, https and file", target.Scheme)
	}
	client, err := r.client()
	if err != nil {
		return nil, err
	}
	for name, v := range r.Headers.All() {
		r.header.Set(name, value.Str(v))
	}
	r.authorizeAtOnce(target)
	response, err := r.follow(client, target)
	if err == nil && r.Decompress && r.method != http.MethodHead && strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		if unpacked, err := gzip.NewReader(response.Body); err == nil {
			response.Body = struct {
				io.Reader
				io.Closer
			}{unpacked, response.Body}
		} else if !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, response.Body.Close())
		}
	}
	return response, err
}

const maxRedirects = 10

// follow makes the request, and again for each challenge and redirect.
func (r *request) follow(client *http.Client, target *url.URL) (*http.Response, error) {
	for range maxRedirects + 1 {
		response, err := r.once(client, target, "")
		if err == nil && response.StatusCode == http.StatusUnauthorized && r.Username != "" {
			if answer := r.answer(response); answer != "" {
				response.Body.Close()
				response, err = r.once(client, target, answer)
			}
		}
		if err != nil {
			return nil, err
		}
		next, err := response.Location()
		if err != nil || !r.follows(response.StatusCode) {
			return response, nil
		}
		response.Body.Close()
		if response.StatusCode < http.StatusTemporaryRedirect && r.method != http.MethodHead {
			r.method, r.body = http.MethodGet, nil
			r.header.Del("Content-Type")
		}
		dropped := r.Unredirected
		if !sameServer(target, next) {
			dropped, r.Username = slices.Concat(dropped, []string{"Authorization", "Cookie", "Proxy-Authorization", "Host"}), ""
		}
		for _, name := range dropped {
			r.header.Del(name)
		}
		target, r.redirected = next, true
	}
	return nil, fmt.Errorf("more than %d redirects", maxRedirects)
}

// sameServer allows for the usual step up from http to https.
func sameServer(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}

func (r *request) follows(status int) bool {
	safe := r.method == http.MethodGet || r.method == http.MethodHead
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		safe = safe || r.redirects == "urllib2" && r.method == http.MethodPost
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	default:
		return false
	}
	return r.redirects == "all" || safe && r.redirects != "none"
}

func (r *request) once(client *http.Client, target *url.URL, authorization string) (*http.Response, error) {
	if target.Scheme == "https" {
		if err := r.trust(client.Transport.(*http.Transport).TLSClientConfig); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(r.host.Context(), r.method, target.String(), nil)
	if err != nil {
		return nil, err
	}
	if req.Header, req.Host = r.header.Clone(), r.header.Get("Host"); authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	if r.body != nil && r.body.Size > 0 {
		if req.Body, err = r.body.Open(); err != nil {
			return nil, err
		}
		req.ContentLength = r.body.Size
	}
	response, err := client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	r.cookies = append(r.cookies, response.Cookies()...)
	return response, nil
}

func localFile(target *url.URL) (*http.Response, error) {
	f, err := os.Open(target.Path)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if info, err := f.Stat(); err == nil {
		header.Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: f, Request: &http.Request{URL: target}}, nil
}

func statusMessage(response *http.Response) string {
	if response.StatusCode/100 == 2 {
		return "OK (" + cmp.Or(response.Header.Get("Content-Length"), "unknown") + " bytes)"
	}
	_, reason, _ := strings.Cut(response.Status, " ")
	return fmt.Sprintf("HTTP Error %d: %s", response.StatusCode, reason)
}
