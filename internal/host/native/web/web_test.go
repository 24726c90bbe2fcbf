package web

import (
	"compress/gzip"
	"crypto/md5"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/host/module/moduletest"
)

var helloSum = fmt.Sprintf("%x", sha256.Sum256([]byte("hello")))

func site() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/hello", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "hello", time.Unix(1e9, 0), strings.NewReader("hello"))
	})
	mux.HandleFunc("/sums", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "00  other\n%s *hello\n", helloSum) })
	mux.HandleFunc("/named", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="../f"`)
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, "hello")
		packed.Close()
	})
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "hel")
	})
	mux.HandleFunc("/go", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "c", Value: "1"})
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Changed", "yes")
		fmt.Fprintf(w, `{"method": %q, "auth": %q, "type": %q, "body": %q, "host": %q}`, r.Method, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), body, r.Host)
	})
	mux.HandleFunc("/odd", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{`q="a b"`, `a[b]={"c":1}`, "gone=1; Max-Age=0"}
		w.Header().Set("Content-Type", "text/plain; charset=windows-1251")
		fmt.Fprint(w, "\xe9")
	})
	mux.HandleFunc("/form", func(w http.ResponseWriter, r *http.Request) {
		if _, file, err := r.FormFile("b"); err == nil {
			fmt.Fprint(w, r.FormValue("a"), file.Filename, file.Size)
		}
	})
	mux.HandleFunc("/basic", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "s3cret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="r"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	mux.HandleFunc("/digest", func(w http.ResponseWriter, r *http.Request) {
		f := map[string]string{}
		for _, field := range regexp.MustCompile(`(\w+)="(.*?)"`).FindAllStringSubmatch(r.Header.Get("Authorization"), -1) {
			f[field[1]] = field[2]
		}
		want := md5.Sum(fmt.Appendf(nil, "%x:n:00000001:%s:auth:%x", md5.Sum([]byte("u:a, b:s3cret")), f["cnonce"], md5.Sum([]byte("GET:/digest"))))
		if f["response"] != fmt.Sprintf("%x", want) {
			w.Header().Set("WWW-Authenticate", `Digest realm="a, b", nonce="n", qop="auth"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	return mux
}

func serve(t *testing.T, start func(*httptest.Server)) *httptest.Server {
	server := httptest.NewUnstartedServer(site())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(server)
	t.Cleanup(server.Close)
	return server
}

// direct keeps the cases from a proxy that the test's own environment may name. src is a temporary file.
func direct(cases []moduletest.Case) []moduletest.Case {
	for i := range cases {
		cases[i].Env = append([]string{"http_proxy=", "HTTP_PROXY=", "https_proxy=", "HTTPS_PROXY=", "no_proxy=", "NO_PROXY=", "HOME=$DIR"}, cases[i].Env...)
	}
	return moduletest.Varying("src", cases)
}

func TestGetURL(t *testing.T) {
	url := serve(t, (*httptest.Server).Start).URL
	get := func(path, args string) string { return "get_url: {url: '" + url + path + "', " + args + "}" }
	moduletest.Conform(t, Modules(), direct([]moduletest.Case{
		{Name: "new", Task: get("/hello", "dest: ./f, mode: '0600'"), After: "hello", Returns: "{status_code: 200, msg: OK (5 bytes), mode: '0600'}"},
		{Name: "not modified", Before: "old", Task: get("/hello", "dest: ./f"), OK: true, Returns: "status_code: 304"},
		{Name: "forced", Before: "old", Task: get("/hello", "dest: ./f, force: yes"), After: "hello"},
		{Name: "listed checksum", Before: "old", Task: get("/hello", "dest: ./f, checksum: 'sha256:"+url+"/sums'"), After: "hello"},
		{Name: "checksum met", Before: "hello", Task: get("/nothing", "dest: ./f, checksum: 'sha256:"+helloSum+"'"), OK: true, Returns: "msg: file already exists"},
		{Name: "wrong checksum", Before: "old", Task: get("/hello", "dest: ./f, tmp_dest: ., checksum: 'md5:00'"), Fails: "did not match"},
		{Name: "cut short", Before: "old", Task: get("/cut", "dest: ./f, tmp_dest: ."), Fails: "unexpected EOF"},
		{Name: "the server's name stays inside", Given: "mkdir d", Task: get("/named", "dest: d"), Then: `test "$(cat d/f)" = hello; test ! -e f`},
		{Name: "missing", Task: get("/nothing", "dest: ./f"), Fails: "Request failed", Returns: "{status_code: 404, response: 'HTTP Error 404: Not Found'}"},
		{Name: "a token", Task: "get_url: {url: '" + strings.Replace(url, "//", "//to%6Ben@", 1) + "/nothing', dest: ./f}", Fails: "Request failed",
			Returns: "url: '" + strings.Replace(url, "//", "//********@", 1) + "/nothing'", Differs: "Ansible shows the token"},
		{Name: "file", Given: "printf a >g", Task: "get_url: {url: 'file://$DIR/g', dest: ./f}", After: "a", Returns: "{msg: OK (1 bytes), status_code: null}"},
	}))
}

func TestURI(t *testing.T) {
	url, other, secure := serve(t, (*httptest.Server).Start).URL, serve(t, (*httptest.Server).Start).URL, serve(t, (*httptest.Server).StartTLS)
	authority := t.TempDir() + "/ca.pem"
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	ask := func(name, address, args, returns string) moduletest.Case {
		return moduletest.Case{Name: name, Task: "uri: {url: '" + address + "', " + args + "}", OK: true, Returns: returns}
	}
	refused := func(name, address, args, msg string) moduletest.Case {
		return moduletest.Case{Name: name, Task: "uri: {url: '" + address + "', " + args + "}", Fails: msg}
	}
	const login = "user: u, password: s3cret"
	moduletest.Conform(t, Modules(), direct([]moduletest.Case{
		ask("content", url+"/hello", "return_content: yes", "{content: hello, status: 200, content_length: '5', redirected: false}"),
		sends(ask("json", url+"/echo", "method: put, body_format: json, body: {a: [1]}", `json: {method: PUT, type: application/json, body: '{"a": [1]}'}`)),
		sends(ask("form", url+"/echo", "method: POST, body_format: form-urlencoded, body: {b: 'x y', a: [1, 2]}", "json: {body: b=x+y&a=1&a=2}")),
		sends(ask("multipart", url+"/form", "method: POST, return_content: yes, body_format: form-multipart, body: {a: x, b: {filename: d/name, content: abc}}", "content: xname3")),
		ask("cookies and a charset", url+"/odd", "return_content: yes", `{content: й, cookies_string: 'q="a b"; a[b]={"c":1}'}`),
		ask("basic", url+"/basic", login, "status: 200"),
		ask("digest", url+"/digest", login, "status: 200"),
		ask("credentials wait to be asked for", url+"/echo", login, "json: {auth: ''}"),
		ask("redirect here", url+"/go?to=/echo", "headers: {Authorization: t}", "{json: {auth: t}, redirected: true, url: '"+url+"/echo', cookies_string: c=1}"),
		{Name: "redirect elsewhere", Task: "uri: {url: '" + url + "/go?to=" + other + "/echo', force_basic_auth: yes, " + login + "}", OK: true,
			Returns: "json: {auth: ''}", Differs: "Ansible sends the credentials on"},
		{Name: "a password in the URL too", Task: "uri: {url: '" + strings.Replace(url, "//", "//x:unused@", 1) + "/basic', " + login + "}", OK: true,
			Returns: "url: '" + url + "/basic'", Differs: "Ansible takes the URL's credentials for a part of its host"},
		refused("a challenge from elsewhere", url+"/go?to="+other+"/basic", login, "Status code was 401"),
		refused("a POST is not redirected", url+"/go?to=/echo", "method: POST", "Status code was 302 and not [200]: HTTP Error 302: Found"),
		refused("a redirect to a file", url+"/go?to=file:///dev/null", "", "unsupported protocol"),
		refused("unknown authority", secure.URL+"/hello", "", "certificate"),
		refused("another name", strings.Replace(secure.URL, "127.0.0.1", "localhost", 1), "ca_path: "+authority, "certificate"),
		ask("own authority", secure.URL+"/hello", "ca_path: "+authority, "status: 200"),
		ask("unchecked", secure.URL+"/hello", "validate_certs: no", "status: 200"),
		{Name: "proxy exempt", Env: []string{"http_proxy=" + secure.URL, "no_proxy=127.0.0.1"}, Task: "uri: {url: '" + url + "/hello'}", OK: true},
		{Name: "proxy used", Env: []string{"http_proxy=" + secure.URL}, Task: "uri: {url: '" + url + "/hello'}", Fails: "proxyconnect"},
		{Name: "netrc", Given: "echo 'machine x login a password b\nmachine 127.0.0.1 login u password s3cret' >.netrc; chmod 600 .netrc", Task: "uri: {url: '" + url + "/basic'}", OK: true},
		sends(moduletest.Case{Name: "file sent", Before: "abc", Task: "uri: {url: '" + url + "/echo', method: POST, src: f, remote_src: yes}", OK: true, Returns: "json: {body: abc}"}),
		{Name: "saved", Task: "uri: {url: '" + url + "/echo', dest: ./f}", Then: "grep -q GET f", Returns: "{path: ./f, json: {method: GET}}"},
	}))
}

// sends marks a request that may change something on the server, though Ansible reports no change.
func sends(c moduletest.Case) moduletest.Case {
	c.Quiet, c.QuietAgain = "request", "request"
	return c
}
