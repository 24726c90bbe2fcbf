package web

import (
	"cmp"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/wire"
)

// Download saves what a URL gives in a file that lasts until the call ends, for modules that take a URL for a path.
func Download(host *module.Reader, address string, validateCerts bool) (path string, err error) {
	o := options{URL: address, Agent: "ansible-httpget", UseNetrc: true, UseProxy: true, ValidateCerts: validateCerts}
	return o.request(host, http.MethodGet, 10).download()
}

func (r *request) download() (string, error) {
	response, err := r.send()
	if err != nil {
		return "", module.Failf("Failure downloading %s: %w", urlcreds.Redact(r.URL), err)
	}
	defer response.Body.Close()
	if response.Status != http.StatusOK {
		return "", module.Failf("Failure downloading %s: %s", urlcreds.Redact(r.URL), statusMessage(response))
	}
	content, err := save(r.host, response.Body, "")
	return content.path, err
}

// saved is a response's body in a file.
type saved struct {
	wire.Payload
	path string
}

// save keeps a body in a folder, or in the call's own. A body that is cut short is an error.
func save(host *module.Reader, body io.Reader, dir string) (saved, error) {
	var err error
	if dir == "" {
		if dir, err = host.TempDir(); err != nil {
			return saved{}, err
		}
	}
	f, err := os.CreateTemp(host.Abs(dir), ".muster-")
	if err != nil {
		return saved{}, err
	}
	host.RemoveAtEnd(f.Name())
	size, err := io.Copy(f, body)
	if err = cmp.Or(err, f.Close()); err != nil {
		return saved{}, module.Failf("failed to create temporary content file: %w", err)
	}
	return saved{module.FilePayload(f.Name(), size), f.Name()}, nil
}

// fileName returns the name that a server gives its answer, which can never lead to another folder.
func fileName(response *httpclient.Response) string {
	for _, name := range []string{parameter(response.Header.Get("Content-Disposition"), "filename"), httpclient.Path(response.URL)} {
		if _, name = path.Split(name); name != "" && name != "." && name != ".." {
			return name
		}
	}
	return "index.html"
}

// parameter returns a parameter of a header such as Content-Type, also where the server has left out the quotes.
func parameter(header, name string) string {
	if _, fields, err := mime.ParseMediaType(header); err == nil {
		return fields[name]
	}
	for field := range strings.SplitSeq(header, ";") {
		if key, text, _ := strings.Cut(field, "="); strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.Trim(text, ` "`)
		}
	}
	return ""
}
