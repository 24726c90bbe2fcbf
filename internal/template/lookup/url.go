package lookup

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/jinja"
	"github.com/muster/muster/internal/template/plugin"
	"github.com/muster/muster/internal/value"
)

const maxBody = 256 << 20

// urlOptions returns the options of the call, over those that variables and the environment set.
func urlOptions(c jinja.Call) *value.Dict {
	options := value.DictOf("split_lines", true, "validate_certs", true, "use_proxy", true, "timeout", 10,
		"http_agent", "ansible-httpget", "follow_redirects", "urllib2")
	for _, name := range strings.Fields("force timeout http_agent force_basic_auth follow_redirects unix_socket ca_path use_netrc") {
		suffix := strings.TrimPrefix(name, "http_")
		if v := c.Var("ansible_lookup_url_" + suffix); jinja.IsDefined(v) {
			options.Set(name, c.Plain(v))
		} else if text, ok := plugin.Of(c.State).Config.LookupEnv("ANSIBLE_LOOKUP_URL_" + strings.ToUpper(suffix)); ok {
			options.Set(name, text)
		}
	}
	options.Update(c.More)
	for _, name := range []string{"use_gssapi", "ciphers", "use_netrc"} {
		if truth, isBool := value.Bool(options.At(name)); truth || !isBool && value.Truth(options.At(name)) {
			jinja.Failf("muster does not support the option %s", name)
		}
	}
	return options
}

func httpClient(options *value.Dict) *http.Client {
	transport := &http.Transport{DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: !flag(options.At("validate_certs"))}}
	if flag(options.At("use_proxy")) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if path, ok := options.At("ca_path").(string); ok {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(jinja.Must(os.ReadFile(path))) {
			jinja.Failf("%s holds no certificate", path)
		}
	}
	if path, ok := options.At("unix_socket").(string); ok {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
	}
	seconds, ok := jinja.ToFloat(options.At("timeout"))
	if !ok {
		jinja.Failf("the timeout must be a number")
	}
	return &http.Client{Transport: transport, Timeout: time.Duration(seconds * float64(time.Second)),
		CheckRedirect: func(req *http.Request, via []*http.Request) error {
			if how := strings.ToLower(value.Str(options.At("follow_redirects"))); len(via) > 10 || slices.Contains([]string{"no", "none", "false"}, how) {
				return http.ErrUseLastResponse
			}
			for _, name := range value.Strings(options.At("unredirected_headers")) {
				req.Header.Del(name)
			}
			if req.URL.Host != via[0].URL.Host {
				req.Header.Del("Authorization")
			}
			return nil
		}}
}

func fetch(c jinja.Call, term string) []any {
	options := urlOptions(c)
	req, err := http.NewRequestWithContext(plugin.Of(c.State).Context, http.MethodGet, term, nil)
	if err != nil {
		jinja.Failf("Failed lookup url: %w", errors.Unwrap(err)) // the outer error would show a password
	}
	req.Header.Set("User-Agent", c.Str(options.At("http_agent")))
	if flag(options.At("force")) {
		req.Header.Set("Cache-Control", "no-cache")
	}
	for name, v := range options.Dict("headers").All() {
		req.Header.Set(name, c.Str(v))
	}
	resp := send(httpClient(options), req, options)
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		jinja.Failf("Received HTTP error for %s : HTTP Error %s", req.URL.Redacted(), strings.Replace(resp.Status, " ", ": ", 1))
	}
	body := string(jinja.Must(io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxBody))))
	if flag(options.At("split_lines")) {
		return texts(jinja.SplitLines(body, false))
	}
	return []any{body}
}

// send gives the password only to a server that asks for it, unless force_basic_auth is set.
func send(client *http.Client, req *http.Request, options *value.Dict) *http.Response {
	user, hasUser := options.At("username").(string)
	password := strings.Join(value.Strings(options.At("password")), "")
	for withPassword := flag(options.At("force_basic_auth")); ; withPassword = true {
		if hasUser && withPassword {
			req.SetBasicAuth(user, password)
		}
		resp, err := client.Do(req)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			jinja.Failf("Error validating the server's certificate for %s: %w", req.URL.Redacted(), err)
		} else if err != nil {
			jinja.Failf("Failed lookup url for %s : %w", req.URL.Redacted(), err)
		}
		if resp.StatusCode != http.StatusUnauthorized || !hasUser || withPassword {
			return resp
		}
		resp.Body.Close()
	}
}
