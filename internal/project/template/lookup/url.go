package lookup

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template/plugin"
)

const maxBody = 256 << 20

// urlOptions returns the options of the call, over those that variables and the settings give.
func urlOptions(c jinja.Call) *value.Dict {
	options, cfg := value.DictOf("split_lines", true, "validate_certs", true, "use_proxy", true), plugin.Of(c.State).Config
	variable := func(name string) (any, bool, error) {
		if v := c.Var(name); jinja.IsDefined(v) {
			return c.Plain(v), true, nil
		}
		return nil, false, nil
	}
	for name := range strings.FieldsSeq("ca_path ciphers follow_redirects force force_basic_auth http_agent timeout unix_socket " +
		"unredirected_headers use_gssapi use_netrc") {
		options.Set(name, value.Of(jinja.Must(config.Key[any]("lookup/url/"+name).For(cfg, variable))))
	}
	options.Update(c.More)
	return options
}

func get(c jinja.Call, address string, options *value.Dict) (*httpclient.Response, error) {
	text := func(name string) string { return strings.Join(value.Strings(options.At(name)), ":") }
	seconds, ok := jinja.ToFloat(options.At("timeout"))
	if !ok {
		jinja.Failf("the timeout must be a number")
	}
	client := httpclient.Client{
		LookupEnv: plugin.Of(c.State).Config.LookupEnv, Timeout: time.Duration(seconds * float64(time.Second)),
		NoProxy: !flag(options.At("use_proxy")), NoNetrc: !flag(options.At("use_netrc")), Insecure: !strictFlag(options.At("validate_certs")),
		CAPath: text("ca_path"), Ciphers: text("ciphers"), Socket: text("unix_socket"),
	}
	r := httpclient.Request{
		URL: address, Header: http.Header{"User-Agent": {text("http_agent")}}, Username: text("username"), Password: text("password"),
		BasicAtOnce: flag(options.At("force_basic_auth")), Redirects: strings.ToLower(text("follow_redirects")),
		Unredirected: value.Strings(options.At("unredirected_headers")), Decompress: true,
	}
	if r.Redirects == "no" || r.Redirects == "false" {
		r.Redirects = "none"
	}
	if flag(options.At("force")) {
		r.Header.Set("Cache-Control", "no-cache")
	}
	for name, v := range options.Dict("headers").All() {
		r.Header.Set(name, httpclient.HeaderBytes(c.Str(v)))
	}
	return client.Do(plugin.Of(c.State).Context, r)
}

func fetch(c jinja.Call, term string) []any {
	options, shown := urlOptions(c), urlcreds.Redact(term)
	if flag(options.At("use_gssapi")) {
		return leaveToAnsible(c, "url", term, "use_gssapi")
	}
	response, err := get(c, term, options)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		jinja.Failf("Error validating the server's certificate for %s: %w", shown, err)
	} else if err != nil {
		jinja.Failf("Failed lookup url for %s : %w", shown, err)
	}
	defer response.Body.Close()
	if response.Status >= http.StatusMultipleChoices {
		jinja.Failf("Received HTTP error for %s : HTTP Error %d: %s", shown, response.Status, response.Reason)
	}
	body := string(jinja.Must(io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBody))))
	if !flag(options.At("split_lines")) {
		return []any{body}
	}
	var lines []any // Ansible splits the bytes, so that a form feed or U+2028 ends no line
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}
