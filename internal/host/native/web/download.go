package web

import (
	"io"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// Download saves what a URL gives in a file that lasts until the call ends, for modules that take a URL for a path.
// The NAME=value pairs of env go over the task's environment.
func Download(task *module.Task, address string, validateCerts bool, env ...string) (path string, err error) {
	o := options{URL: address, Agent: "ansible-httpget", UseNetrc: true, UseProxy: true, ValidateCerts: validateCerts}
	r, environment := o.request(task, http.MethodGet, 10), *task.Host.Env()
	environment.Vars = slices.Concat(environment.Vars, env)
	r.client.LookupEnv = environment.Lookup
	return r.download()
}

func (r *request) download() (string, error) {
	response, err := r.send()
	if err != nil {
		return "", fail.Errorf("Failure downloading %s: %w", urlcreds.Redact(r.URL), err)
	}
	defer response.Body.Close()
	if response.Status != http.StatusOK {
		return "", fail.Errorf("Failure downloading %s: %s", urlcreds.Redact(r.URL), statusMessage(response))
	}
	content, err := save(r.task, response.Body, "")
	return content.path, err
}

// saved is a response's body in a file.
type saved struct {
	wire.Payload
	path string
}

// save keeps a body in a folder, or in the call's own. A body that is cut short is an error.
func save(task *module.Task, body io.Reader, dir string) (saved, error) {
	path, size, err := task.TempFile(dir, "", body)
	if err != nil {
		return saved{}, fail.Errorf("failed to create temporary content file: %w", err)
	}
	return saved{inspect.Payload(task.Host, path, size), path}, nil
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
