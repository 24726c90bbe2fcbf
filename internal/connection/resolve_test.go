package connection_test

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

func configOf(t *testing.T, text string, environ ...string) *config.Config {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "ansible.cfg")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.LoadFile(environ, dir, file)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestPrecedence(t *testing.T) {
	const file = "[defaults]\nremote_user=file\n[privilege_escalation]\nbecome=yes\nbecome_user=as-file\n"
	env := configOf(t, file, "ANSIBLE_REMOTE_USER=env", "ANSIBLE_SUDO_USER=as-env")
	flags := connection.Flags{User: "flag", BecomeUser: "as-flag"}
	keywords := connection.Keywords{RemoteUser: "keyword", BecomeUser: "as-keyword"}
	for want, c := range map[string]struct {
		cfg      *config.Config
		flags    connection.Flags
		keywords connection.Keywords
		vars     []any
	}{
		"file":     {cfg: configOf(t, file)},
		"env":      {cfg: env},
		"flag":     {cfg: env, flags: flags},
		"keyword":  {env, flags, keywords, []any{"user", nil}},
		"variable": {env, flags, keywords, []any{"user", "variable", "become_user", "as-variable"}},
		"specific": {env, flags, keywords, []any{"ssh_user", "specific", "user", "x", "sudo_user", "as-specific", "become_user", "x"}},
	} {
		s, err := connection.NewResolver(c.cfg, c.flags).Resolve("h", lookUp(c.vars...), c.keywords)
		if err != nil || s.User != want || s.Become.User != "as-"+want {
			t.Errorf("%s: got %q and %q, %v", want, s.User, s.Become.User, err)
		}
	}
}

func TestDefaults(t *testing.T) {
	got, err := connection.NewResolver(nil, connection.Flags{Become: true}).Resolve("web", lookUp("port", "2222"), connection.Keywords{Port: 1})
	want := connection.Settings{
		Endpoint: connection.Endpoint{
			Connection: "ssh", Host: "web", Port: 2222, Program: "ssh", Timeout: 10 * time.Second, Shell: "/bin/sh", PasswordPrompt: "assword",
		},
		Become:   connection.Become{Method: "sudo", User: "root", Program: "sudo", Flags: "-H -S -n"},
		AsyncDir: "~/.ansible_async",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestWhenThereIsNoBecome(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	r := connection.NewResolver(nil, connection.Flags{Become: true})
	for name, c := range map[string]struct {
		become *bool
		vars   []any
	}{
		"keyword":   {become: new(false)},
		"variable":  {new(true), []any{"become", "no"}},
		"same user": {vars: []any{"user", "root"}},
		"local":     {vars: []any{"connection", "local", "user", "ignored", "become_user", me.Username}},
	} {
		if s, err := r.Resolve("h", lookUp(c.vars...), connection.Keywords{Become: c.become}); err != nil || s.Become != (connection.Become{}) {
			t.Errorf("%s: got %+v, %v", name, s.Become, err)
		}
	}
}

func TestRefusedSettings(t *testing.T) {
	r := connection.NewResolver(nil, connection.Flags{Become: true})
	for want, vars := range map[string][]any{
		"'winrm'":                 {"connection", "winrm"},
		"'runas'":                 {"become_method", "runas"},
		"'powershell'":            {"shell_type", "powershell"},
		`host "-oProxyCommand=x"`: {"host", "-oProxyCommand=x"},
		`host "a$b"`:              {"host", "a$b"},
		`user "a\"\nb"`:           {"user", "a\"\nb"},
		`become user "-s"`:        {"become_user", "-s"},
		"ansible_port must":       {"port", "ssh"},
		"ansible_become must":     {"become", "maybe"},
		"No closing quotation":    {"ssh_common_args", "-o 'a"},
		"ansible_private_key":     {"private_key", "-----BEGIN"},
		"must be a mapping":       {"connection", "docker", "docker_extra_env", "A=b"},
	} {
		if _, err := r.Resolve("h", lookUp(vars...), connection.Keywords{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	undefined := errors.New("undefined")
	if _, err := r.Resolve("h", func(string) (any, bool, error) { return nil, false, undefined }, connection.Keywords{}); !errors.Is(err, undefined) {
		t.Errorf("got %v", err)
	}
}

// The stand-in shows the arguments that an engine gets, and what becomes of its refusal.
func TestContainerCommand(t *testing.T) {
	t.Parallel()
	conn := newBed(t, connection.Options{}).conn("connection", "containers.podman.podman", "host", "box", "user", "app",
		"podman_executable", script(t, "podman", `printf '[%s]' "$@" >&2; exit 125`), "podman_extra_args", "--root '/a b'",
		"podman_working_directory", "/srv", "podman_extra_env", value.DictOf("A", "b c"))
	wantFailure(t, conn, "true", diag.Connection,
		"via podman: [--root][/a b][exec][-i][--user][app][--workdir][/srv][--env][A=b c][box][/bin/sh][-c][/bin/sh]")
}

func BenchmarkResolve(b *testing.B) {
	r, vars := connection.NewResolver(nil, connection.Flags{Become: true}), lookUp("host", "10.0.0.1", "port", 22, "user", "ops")
	for b.Loop() {
		if _, err := r.Resolve("h", vars, connection.Keywords{}); err != nil {
			b.Fatal(err)
		}
	}
}
