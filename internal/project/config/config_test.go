package config_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/config"
)

func load(t *testing.T, file string, env ...string) (*config.Config, string, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ansible.cfg"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(append(env, "HOME=/home/u"), dir)
	return c, dir, err
}

// The compiler checks the uses of a key; this checks the keys.
func TestKeysMatchTheTable(t *testing.T) {
	c, err := config.LoadFile(nil, "/", "")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]*config.Value{}
	for v := range c.All() {
		rows[v.ID()] = v
	}
	source, err := parser.ParseFile(token.NewFileSet(), "keys.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	goTypes := [...]string{
		config.Text: "string", config.Path: "string", config.Bool: "bool", config.Int: "int", config.Float: "float64",
		config.List: "[]string", config.PathSpec: "[]string", config.PathList: "[]string", config.Dict: "*value.Dict",
	}
	for node := range ast.Preorder(source) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			id, _ := strconv.Unquote(types.ExprString(spec.Values[0]))
			if row := rows[id]; row == nil || row.Use != config.Obeyed || types.ExprString(spec.Type) != "Key["+goTypes[row.Type]+"]" {
				t.Errorf("%s does not name an obeyed setting of its type", spec.Names[0])
			}
		}
	}
}

func TestPrecedenceAndTypes(t *testing.T) {
	c, dir, err := load(t, "[defaults]\nforks=9\ntimeout=1\nhome=~/alt\nlibrary=lib:$HOME/x\nremote_user='me'\nunknown=1\n"+
		"callbacks_enabled = a, 'b'\n[ssh_connection]\ntimeout=2", "ANSIBLE_FORKS=7", "ANSIBLE_TIMEOUT=", "NO_COLOR=please")
	if err != nil || len(c.Warnings) > 0 {
		t.Fatal(err, c.Warnings)
	}
	got := []string{
		strconv.Itoa(config.Forks.In(c)), config.Forks.Of(c).Origin, strconv.Itoa(config.Timeout.In(c)),
		strconv.Itoa(config.SSHTimeout.In(c)), config.RolesPath.In(c)[0], strings.Join(config.ModulePath.In(c), " "),
		config.RemoteUser.In(c), strings.Join(config.CallbacksEnabled.In(c), " "), strconv.FormatBool(config.NoColor.In(c)),
	}
	want := []string{"7", "env: ANSIBLE_FORKS", "1", "2", "/home/u/alt/roles", dir + "/lib /home/u/x", "me", "a b", "true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	vars := map[string]any{"ansible_port": int64(1), "ansible_ssh_port": "2"}
	port, err := config.SSHPort.For(c, func(name string) (any, bool, error) { return vars[name], vars[name] != nil, nil })
	if port != 2 || err != nil || config.SSHPort.IsSet(c) || config.Forks.In(nil) != 5 {
		t.Errorf("port %d, %v", port, err)
	}
}

func TestInvalidValuesNameTheirLine(t *testing.T) {
	for _, line := range []string{"forks = many", "forks = 1.5", "gathering = often"} {
		if _, _, err := load(t, "[defaults]\n"+line); err == nil || diag.Locate(err, "", diag.Pos{}).Pos.Line != 2 {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAWorldWritableFolderIsNotTrusted(t *testing.T) {
	_, dir, _ := load(t, "[defaults]\nforks=9")
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	if c, _ := config.Load([]string{"HOME=" + dir}, dir); strings.HasPrefix(c.File, dir) || len(c.Warnings) == 0 {
		t.Errorf("read %q with warnings %v", c.File, c.Warnings)
	}
	if c, _ := config.Load([]string{"ANSIBLE_CONFIG=."}, dir); config.Forks.In(c) != 9 || len(c.Warnings) > 0 {
		t.Errorf("read %q with warnings %v", c.File, c.Warnings)
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, err := config.Load(os.Environ(), "/"); err != nil {
			b.Fatal(err)
		}
	}
}
