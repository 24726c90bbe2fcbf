// Package web holds the modules that speak HTTP, and downloads for the others.
package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/value"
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
	URL            string      `arg:"url,required,url" doc:"An http, https, ftp or file URL."`
	Headers        *value.Dict `arg:"headers" doc:"More headers for the request."`
	Unredirected   []string    `arg:"unredirected_headers" doc:"Headers to drop at any redirect. Credentials are always dropped at one to another server."`
	Agent          string      `arg:"http_agent" default:"ansible-httpget" doc:"The User-Agent header."`
	Username       string      `arg:"url_username" aliases:"user,username" doc:"The user for Basic or Digest authentication."`
	Password       string      `arg:"url_password,secret" aliases:"password" doc:"That user's password."`
	ForceBasicAuth bool        `arg:"force_basic_auth" default:"false" doc:"Send the credentials at once, without waiting to be asked."`
	UseNetrc       bool        `arg:"use_netrc" default:"true" doc:"Take credentials from ~/.netrc."`
	UseGSSAPI      bool        `arg:"use_gssapi" default:"false" native:"false" doc:"Kerberos authentication, which is left to Ansible's own module."`
	UseProxy       bool        `arg:"use_proxy" default:"true" doc:"Obey http_proxy, https_proxy and no_proxy."`
	ValidateCerts  bool        `arg:"validate_certs" default:"true" doc:"Check the server's certificate and name."`
	ClientCert     string      `arg:"client_cert,path" doc:"A PEM file with the client's certificate, and perhaps its key."`
	ClientKey      string      `arg:"client_key,path" doc:"A PEM file with the client's key."`
	Ciphers        []string    `arg:"ciphers" doc:"The cipher suites to offer up to TLS 1.2, in OpenSSL's format."`
	Decompress     bool        `arg:"decompress" default:"true" doc:"Unpack an answer that the server compressed with gzip."`
	Force          bool        `arg:"force" default:"false" doc:"Ask for a fresh copy, whatever is cached or already downloaded."`
}

// request is an exchange as a task asks for it.
type request struct {
	httpclient.Request
	client  httpclient.Client
	task    *module.Task
	headers *value.Dict
}

func (o options) request(task *module.Task, method string, seconds int) *request {
	r := &request{task: task, headers: o.Headers}
	r.Request = httpclient.Request{
		Method: method, URL: o.URL, Header: http.Header{"User-Agent": {o.Agent}}, Username: o.Username, Password: o.Password,
		BasicAtOnce: o.ForceBasicAuth, Unredirected: o.Unredirected, Decompress: o.Decompress,
	}
	r.client = httpclient.Client{
		LookupEnv: task.Host.Env().Lookup, Timeout: time.Duration(seconds) * time.Second, NoProxy: !o.UseProxy, NoNetrc: !o.UseNetrc,
		Insecure: !o.ValidateCerts, ClientCert: r.path(o.ClientCert), ClientKey: r.path(o.ClientKey), Ciphers: strings.Join(o.Ciphers, ":"),
	}
	if o.Force {
		r.Header.Set("Cache-Control", "no-cache")
	}
	return r
}

// path makes an optional path absolute.
func (r *request) path(given string) string {
	if given == "" {
		return ""
	}
	return r.task.Host.Env().Abs(given)
}

// send returns the last response, whatever its status.
func (r *request) send() (*httpclient.Response, error) {
	if err := r.task.InTurn(); err != nil {
		return nil, err
	}
	for name, v := range r.headers.All() {
		r.Header.Set(name, httpclient.HeaderBytes(value.Str(v)))
	}
	return r.client.Do(r.task.Context(), r.Request)
}

func statusMessage(response *httpclient.Response) string {
	if response.Status/100 == 2 {
		return "OK (" + cmp.Or(response.Header.Get("Content-Length"), "unknown") + " bytes)"
	}
	return fmt.Sprintf("HTTP Error %d: %s", response.Status, response.Reason)
}
