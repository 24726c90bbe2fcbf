package testbed

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// StartPrivateServer serves those who log in with a USER:PASSWORD that logins has for the start of the path, to the server
// or to it as a proxy. While a request waits, it requires [NoArgumentHas].
func StartPrivateServer(t testing.TB, secret string, logins map[string]string, serve http.Handler) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		NoArgumentHas(t, secret)
		for start, login := range logins {
			want := "Basic " + base64.StdEncoding.EncodeToString([]byte(login))
			if strings.HasPrefix(r.URL.Path, start) && (r.Header.Get("Authorization") == want || r.Header.Get("Proxy-Authorization") == want) {
				serve.ServeHTTP(w, r)
				return
			}
		}
		if _, password, _ := r.BasicAuth(); password != "" { // a known account without the right, after which no client tries again
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server
}

// NoArgumentHas fails the test if any program that it has started, and that still runs, has a secret among its arguments.
func NoArgumentHas(t testing.TB, secret string) {
	for _, line := range commandLinesBelow(strconv.Itoa(os.Getpid())) {
		if strings.Contains(line, secret) {
			t.Errorf("every account can read: %s", line)
		}
	}
}

// commandLinesBelow returns those of a process's descendants. A process may end at any time, so no error counts.
func commandLinesBelow(pid string) (lines []string) {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, path := range threads {
		children, _ := os.ReadFile(path)
		for child := range strings.FieldsSeq(string(children)) {
			line, _ := os.ReadFile("/proc/" + child + "/cmdline")
			lines = append(append(lines, strings.ReplaceAll(string(line), "\x00", " ")), commandLinesBelow(child)...)
		}
	}
	return lines
}
