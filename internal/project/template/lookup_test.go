package template_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
)

func TestAllHostsGetOnePassword(t *testing.T) {
	dir := t.TempDir()
	got := make([]any, 8)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			got[i], _ = with("playbook_dir", dir).Value(tmpl("{{ lookup('password', 'keys/db length=9') }}"))
		})
	}
	wg.Wait()
	path := filepath.Join(dir, "keys/db")
	stored := strings.TrimSuffix(string(jinja.Must(os.ReadFile(path))), "\n")
	for _, password := range got {
		if password != stored || len(stored) != 9 {
			t.Errorf("got %v, stored %s", password, stored)
		}
	}
	const hash = "lookup('password', 'keys/db encrypt=md5_crypt')"
	expect(t, with("playbook_dir", dir), map[string]string{
		"{{ [" + hash + " == " + hash + ", lookup('password', 'keys/db')] }}": value.Repr(value.Of([]any{true, stored})),
	})
	if mode := jinja.Must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
}

func TestURL(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "auth=", r.Header.Get("Authorization"))
	}))
	defer other.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); r.URL.Path == "/away" {
			http.Redirect(w, r, other.URL, http.StatusFound)
		} else if password != "p" {
			w.Header().Set("WWW-Authenticate", `Basic realm="r"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			fmt.Fprint(w, "a\n", r.Header.Get("X"))
		}
	}))
	defer server.Close()
	const login = "validate_certs=false, username='u', password='p'"
	expect(t, with("u", server.URL), map[string]string{
		"{{ q('url', u, headers={'X': 'b'}, " + login + ") }}":                                                  "['a', 'b']",
		"{{ q('url', u ~ '/away', force_basic_auth=true, " + login + ") }}":                                     "['auth=']",
		"{{ q('url', u, validate_certs='no') }}":                                                                "error: HTTP Error 401",
		"{{ q('url', u) }}":                                                                                     "error: Error validating the server's certificate",
		"{{ q('url', u | replace('//', '//token@'), validate_certs=false) }}":                                   "error: https://********@127",
		"{{ q('url', u | replace('//', '//u:p@'), validate_certs=false, use_netrc=true, headers={'X': 'b'}) }}": "['a', 'b']",
		"{{ q('url', u, use_gssapi=true) }}":                                                                    "error: needs Ansible's own lookup",
	})
}

func TestInventoryHostnames(t *testing.T) {
	engine := template.New(template.Options{Hosts: func(pattern string) ([]string, error) { return []string{pattern}, nil }})
	expect(t, engine.With(nil), map[string]string{"{{ q('inventory_hostnames', 'web', ['!a']) }}": "['web,!a']"})
}

// ansibleLookup stands for Ansible's own lookups.
type ansibleLookup struct {
	plugins
	run func(term any) (any, error)
}

func (l ansibleLookup) Call(_ *template.Templar, _ template.Kind, _ string, terms []any, _ *value.Dict) (any, error) {
	return l.run(terms[0])
}

func TestAPasswordFileStaysLockedWhileAnsibleRewritesIt(t *testing.T) {
	dir := t.TempDir()
	locked := func(any) (any, error) {
		folder := jinja.Must(os.Open(dir))
		defer folder.Close()
		return value.Of([]any{fmt.Sprint(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil)}), nil
	}
	templar := template.New(template.Options{Plugins: ansibleLookup{run: locked}}).With(value.DictOf("playbook_dir", dir))
	expect(t, templar, map[string]string{"{{ lookup('password', 'db encrypt=apr_md5_crypt') }}": "'true'"})
}

func TestAnsiblesURLLookupFailsWithoutCredentials(t *testing.T) {
	fail := func(term any) (any, error) { return nil, fmt.Errorf("no answer from %s today", term) }
	templar := template.New(template.Options{Plugins: ansibleLookup{run: fail}}).With(&value.Dict{})
	_, err := templar.Value(tmpl("{{ lookup('url', 'http://ann:sesame@web.invalid/', use_gssapi=true) }}"))
	if err == nil || !strings.Contains(err.Error(), "no answer from http://********@web.invalid/ today") {
		t.Error(err)
	}
}
