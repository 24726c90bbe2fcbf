package galaxy

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/testbed"
)

func TestMain(m *testing.M) {
	firstWait = time.Millisecond
	m.Run()
}

func start(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestPassingFailuresAreTriedAgain(t *testing.T) {
	for script, want := range map[string]string{
		"429 502 503 cut 200": "<nil>", "500": "HTTP 500", "401": "HTTP 401", "later": "asks to wait for 1h",
		strings.Repeat("502 ", maxAttempts): "HTTP 502",
	} {
		steps := strings.Fields(script)
		address := start(t, func(w http.ResponseWriter, _ *http.Request) {
			status := 200
			_, _ = fmt.Sscan(steps[0], &status)
			switch steps[0] {
			case "cut":
				w.Header().Set("Content-Length", "9")
				fmt.Fprint(w, "[")
			case "later":
				w.Header().Set("Retry-After", "3600")
				w.WriteHeader(http.StatusTooManyRequests)
			default:
				w.WriteHeader(status)
				fmt.Fprint(w, "{}")
			}
			steps = steps[1:]
		})
		s := &Server{Warn: func(diag.Warning) {}}
		err := s.get(t.Context(), strings.Replace(address, "//", "//s3cret@", 1), new(any))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "s3cret") || len(steps) > 0 {
			t.Errorf("%s: %v, with %v to go", script, err, steps)
		}
	}
}

func TestTheAccessTokenIsRenewed(t *testing.T) {
	for lifetime, want := range map[string]string{"0": "1 2 3", "900": "1 1 2 2 3"} {
		issued, used, seen := 0, "", []string{}
		address := start(t, func(w http.ResponseWriter, r *http.Request) {
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			if r.Method == http.MethodPost {
				issued++
				fmt.Fprintf(w, `{"access_token": "%d", "expires_in": %s}`, issued, lifetime)
			} else if seen = append(seen, token); token == used { // each is good for one request
				w.WriteHeader(http.StatusUnauthorized)
			} else {
				used = token
				fmt.Fprint(w, "{}")
			}
		})
		s := &Server{URL: address, AuthURL: address, Token: "offline"}
		get := func() error { return s.get(t.Context(), address, new(any)) }
		if err := cmp.Or(get(), get(), get()); err != nil || strings.Join(seen, " ") != want {
			t.Errorf("lifetime %s: %v, after %v", lifetime, err, seen)
		}
	}
}

func TestNetrc(t *testing.T) {
	t.Setenv("NETRC", testbed.Tree(t, map[string]string{"netrc": "machine 127.0.0.1 login u password p"})+"/netrc")
	address := start(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.Header.Get("Authorization")) })
	for token, want := range map[string]string{"": "Basic dTpw", "t": "Token t"} {
		var got string
		if err := (&Server{URL: address, Token: token}).get(t.Context(), address, &got); got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestOrderOfVersions(t *testing.T) {
	for _, rising := range []string{
		"old 0.9 1.0.0-1 1.0.0-alpha 1.0.0-alpha.2 1.0.0-alpha.10 1.0.0-alpha.x 1.0.0-rc1 1.0.0+b v1.0.0.1 1.0.1 1.09 1.10 2023.12.1 2024.03.02 2024.3.10",
		"release-9 release-10", "2023-12-01 2024-03-02 2024-10-1",
	} {
		versions := strings.Fields(rising)
		for i, a := range versions {
			for j, b := range versions {
				if got := compareVersions(a, b); cmp.Compare(got, 0) != cmp.Compare(i, j) {
					t.Errorf("%s against %s: %d", a, b, got)
				}
			}
		}
	}
	if !satisfies("2024.03.02", ">=2024.3,==2024.3.2.0") {
		t.Error("zeros count")
	}
}

func TestARoleFromGitLeavesOutWhatIsNotExported(t *testing.T) {
	testbed.Need(t, "git")
	dir := testbed.Tree(t, map[string]string{"r/meta/main.yml": "{}", "r/tests/a": "", "r/.gitattributes": "tests export-ignore\n.git* export-ignore\n"})
	cmd := exec.Command("sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@a commit -qm 1")
	cmd.Dir = dir + "/r"
	in := &Installer{Dir: dir + "/roles", Servers: []*Server{{}}}
	if err := cmp.Or(cmd.Run(), in.InstallRoles(t.Context(), []Role{{Name: "r", Source: cmd.Dir, SCM: "git"}})); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(dir + "/roles/r"); !slices.EqualFunc(entries, []string{"meta"}, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
		t.Error(entries)
	}
}
