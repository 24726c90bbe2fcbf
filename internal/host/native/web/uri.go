package web

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/command"
	"github.com/muster/muster/internal/lang/value"
)

type uri struct {
	options
	Method          string `arg:"method" default:"GET" doc:"The request's method."`
	Body            any    `arg:"body" doc:"What to send, as body_format says."`
	BodyFormat      string `arg:"body_format" choices:"form-urlencoded,json,raw,form-multipart" default:"raw" doc:"How to encode the body. It also sets Content-Type."`
	Src             string `arg:"src,path" doc:"A file to send in place of body."`
	RemoteSrc       bool   `arg:"remote_src" default:"false" doc:"The files to send are on the host."`
	StatusCode      []int  `arg:"status_code" default:"200" doc:"The statuses that count as success."`
	ReturnContent   bool   `arg:"return_content" default:"false" doc:"Return the answer's text. JSON is returned parsed in any case."`
	FollowRedirects string `arg:"follow_redirects" choices:"all,no,none,safe,urllib2,yes" default:"safe" doc:"Which redirects to follow; safe means those of GET and HEAD."`
	Timeout         int    `arg:"timeout" default:"30" doc:"How many seconds the server may stay silent."`
	CAPath          string `arg:"ca_path,path" doc:"A file or a folder with the only authorities to trust."`
	UnixSocket      string `arg:"unix_socket,path" doc:"A socket to connect to, in place of the URL's host."`
	Dest            string `arg:"dest,path" doc:"A file, or a folder, in which to save the answer."`
	Creates         string `arg:"creates,path" doc:"Do nothing if this path exists."`
	Removes         string `arg:"removes,path" doc:"Do nothing unless this path exists."`
	fileattr.Attributes
}

func (uri) Rules() param.Rules { return param.Rules{Exclusive: [][]string{{"body", "src"}}} }

func (u uri) Run(runner *module.Runner) error {
	if path, why := (command.Guards{Creates: u.Creates, Removes: u.Removes}).Unneeded(runner.Host); path != "" {
		runner.Return("stdout", fmt.Sprintf("skipped, since '%s' %s", path, why))
		runner.Verified()
		return nil
	}
	r, err := u.prepare(runner.Task)
	if err != nil {
		return err
	}
	start := time.Now()
	runner.Return("url", u.URL, "redirected", false)
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		runner.Acted()
	}
	response, err := r.send()
	if runner.Return("elapsed", int(time.Since(start).Seconds())); err != nil {
		if u.ReturnContent {
			runner.Return("content", "")
		}
		return u.judge(runner, -1, "Request failed: <urlopen error "+err.Error()+">")
	}
	defer response.Body.Close()
	r.describe(response)
	if err := u.receive(runner, response); err != nil {
		return err
	}
	return u.judge(runner, response.Status, statusMessage(response))
}

func (u uri) prepare(task *module.Task) (*request, error) {
	method := strings.ToUpper(u.Method)
	if method == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return nil, fail.Errorf("Parameter 'method' needs to be a single word in uppercase, like GET or POST.")
	}
	r := u.request(task, method, u.Timeout)
	r.client.CAPath, r.client.Socket = r.path(u.CAPath), r.path(u.UnixSocket)
	r.Redirects = cmp.Or(map[string]string{"yes": "all", "no": "none"}[u.FollowRedirects], u.FollowRedirects)
	if have, _ := task.Host.Stat(u.Dest); have.IsRegular() && !u.Force {
		ifModified(r, have)
	}
	body, contentType, err := u.encode(task)
	if body != nil {
		r.Body, r.Size = body.Open, body.Size
	}
	if contentType != "" {
		r.Header.Set("Content-Type", contentType)
	}
	if u.BodyFormat == "form-multipart" { // only this header knows the boundary
		r.headers = u.Headers.Clone()
		for _, name := range u.Headers.Names() {
			if strings.EqualFold(name, "Content-Type") {
				r.headers.Delete(name)
			}
		}
	}
	return r, err
}

func (u uri) judge(runner *module.Runner, status int, msg string) error {
	if runner.Return("status", status, "msg", msg); !slices.Contains(u.StatusCode, status) {
		return fail.Errorf("Status code was %d and not %s: %s", status, value.Repr(value.Of(u.StatusCode)), msg)
	}
	return nil
}

// describe returns the headers and cookies. A server's header cannot stand for a key that the engine goes by.
func (r *request) describe(response *httpclient.Response) {
	reserved := []string{"changed", "failed", "skipped", "unreachable", "rc", "diff", "warnings", "deprecations", "results", "json", "elapsed"}
	if response.Header.Get("Location") != "" {
		response.Header.Set("Location", response.Location())
	}
	for name, texts := range response.Header {
		name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
		if !slices.Contains(reserved, name) && !strings.HasPrefix(strings.TrimLeft(name, "_"), "ansible_") {
			r.task.Return(r.task.Mask(name), httpclient.HeaderText(strings.Join(texts, ", ")))
		}
	}
	cookies := &value.Dict{}
	for _, cookie := range response.Cookies {
		var text any
		if !cookie.Bare {
			text = httpclient.HeaderText(cookie.Value)
		}
		cookies.Set(httpclient.HeaderText(cookie.Name), text)
	}
	var pairs []string
	for name, v := range cookies.All() {
		pairs = append(pairs, name+"="+value.Str(v))
	}
	address, _ := urlcreds.Cut(strings.TrimSpace(r.URL))
	if response.Redirected {
		address = response.URL
	}
	r.task.Return("url", address, "redirected", response.Redirected, "cookies", cookies, "cookies_string", strings.Join(pairs, "; "))
}

// maxContent bounds an answer that travels inside a result.
const maxContent = 64 << 20

func (u uri) receive(runner *module.Runner, response *httpclient.Response) error {
	var body io.Reader = response.Body
	contentType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ",")
	kind, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	isJSON := slices.Contains([]string{"json", "javascript"}, strings.TrimSpace(kind[strings.LastIndexAny(kind, "/+")+1:]))
	if u.Dest != "" && slices.Contains(u.StatusCode, response.Status) {
		content, err := u.keep(runner, response)
		if err != nil || content.Open == nil {
			return err
		}
		kept, err := content.Open()
		if err != nil {
			return err
		}
		defer kept.Close()
		body, isJSON = kept, isJSON && content.Size <= maxContent
	}
	if !u.ReturnContent && !isJSON {
		return nil
	}
	body = decoded(body, parameter(contentType, "charset"))
	content, err := io.ReadAll(io.LimitReader(body, maxContent+1))
	if err != nil {
		return fail.Errorf("HTTP Error while fetching %s: %w", u.URL, err)
	} else if len(content) > maxContent {
		return fail.Errorf("The answer is larger than %d MiB. Save it with dest.", maxContent>>20)
	}
	if u.ReturnContent {
		runner.Return("content", content)
	}
	if isJSON {
		if parsed, err := value.ParseJSON(string(content)); err == nil {
			runner.Return("json", parsed)
		}
	}
	return nil
}

// decoded turns a body into UTF-8. It leaves one whose charset it does not know as it is.
func decoded(body io.Reader, charset string) io.Reader {
	charset = strings.ToLower(charset)
	known, err := htmlindex.Get(strings.Replace(charset, "latin-", "latin", 1))
	switch {
	case err != nil || known == unicode.UTF8 || strings.Contains(charset, "ascii"):
		return body
	case charset == "utf-16":
		known = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case known == charmap.Windows1252 && !strings.Contains(charset, "1252"): // browsers take one for the other
		known = charmap.ISO8859_1
	}
	return known.NewDecoder().Reader(body)
}

// keep saves the answer under dest.
func (u uri) keep(runner *module.Runner, response *httpclient.Response) (content saved, err error) {
	dest := u.Dest
	if inspect.IsDir(runner.Host, dest) {
		dest = path.Join(dest, fileName(response))
	}
	defer runner.ReturnFile(dest)
	if runner.Return("path", dest); response.Status == http.StatusNotModified {
		return content, nil
	}
	if content, err = save(runner.Task, response.Body, ""); err != nil {
		return content, err
	}
	f, err := runner.FollowedFile(dest, act.FileOptions{Attributes: u.Attributes})
	if err != nil {
		return content, err
	}
	differences, err := f.CompareContent(content.Payload)
	if err != nil {
		return content, err
	}
	return content, runner.Apply(differences)
}
