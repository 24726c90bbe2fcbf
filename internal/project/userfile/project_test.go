package userfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/secret/vault"
	"github.com/muster/muster/internal/testbed"
)

func TestDataIsParsedOnceUntilTheFileChanges(t *testing.T) {
	var files userfile.Loader
	path := filepath.Join(testbed.Tree(t, map[string]string{"v": "a: 1"}), "v")
	first, _ := files.Data(path)
	if again, err := files.Data(path); again != first || err != nil {
		t.Error("parsed twice", err)
	}
	if err := os.WriteFile(path, []byte("a: 2"), 0o600); err != nil {
		t.Fatal(err)
	}
	if changed, _ := files.Data(path); value.Repr(changed) != "{'a': 2}" {
		t.Error("a change of the same size was missed")
	}
	if _, err := files.Data(path + "x"); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestTrustAndSecrets(t *testing.T) {
	secret := vault.Secret{Password: "pw"}
	inline, _ := vault.Encrypt([]byte("a > 1"), secret, nil)
	whole, _ := vault.Encrypt([]byte("db: {password: hunter2}"), secret, nil)
	dir := testbed.Tree(t, map[string]string{
		"plain": "when: x == 1\nraw: !unsafe y == 1\nlazy: !vault " + value.JSON(string(inline), value.JSONStyle{}), "sealed": string(whole),
	})
	files := userfile.Loader{Keyring: vault.Keyring{Secrets: []vault.Secret{secret}}}
	data, err := files.Data(dir + "/plain")
	d, _ := data.(*value.Dict)
	if err != nil || !d.Origin("when").Wrote("x == 1") || d.Origin("raw").Wrote("y == 1") || files.Secrets.Count() > 0 {
		t.Fatal("wrong trust before decrypting", err)
	}
	if d.Origin("raw").Wrote("x == 1") {
		t.Error("the text of another entry is trusted")
	}
	if plaintext, err := d.At("lazy").(*value.Vaulted).Decrypt(); err != nil || d.Origin("lazy").Wrote(plaintext) {
		t.Error("an inline vault is trusted", err)
	}
	data, err = files.Data(dir + "/sealed")
	if d, _ = data.(*value.Dict); err != nil || !d.Origin("db").IsSecret() {
		t.Fatal("an encrypted file's entry is not secret", err)
	}
	if got := files.Secrets.Masker(false).Text("a > 1, db, hunter2"); got != "********, db, ********" {
		t.Errorf("masked as %q", got)
	}
	if _, err := new(userfile.Loader).Bytes(dir + "/sealed"); !errors.Is(err, vault.ErrNoSecrets) {
		t.Error(err)
	}
}

func TestFind(t *testing.T) {
	dir := testbed.Tree(t, map[string]string{"role/files/a": "", "role/a": "", "role/b": "", "play/files/b": "", "play/c": ""})
	var files userfile.Loader
	search := []string{dir + "/role", dir + "/play"}
	for name, want := range map[string]string{"a": "/role/files/a", "files/a": "/role/files/a", "b": "/role/b", "c": "/play/c", dir + "/role/a": "/role/a"} {
		if got, err := files.Find(search, "files", name); got != dir+want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	_, err := files.Find(search, "files", "d")
	if missing, ok := errors.AsType[*userfile.NotFoundError](err); !ok || len(missing.Tried) != 4 {
		t.Error(err)
	}
}

func TestVarsFiles(t *testing.T) {
	dir := testbed.Tree(t, map[string]string{
		"a.yml": "", "a.json": "", "b/z": "", "b/m/1.yaml": "", "b/.hidden": "", "b/x.yml~": "", "b/n.txt": "", "b/d.d/1": "", "b.yml": "",
	})
	var files userfile.Loader
	for name, want := range map[string]string{"a": "/a.yml", "b": "/b/m/1.yaml /b/z", "c": ""} {
		if got, err := files.VarsFiles(dir, name); strings.ReplaceAll(strings.Join(got, " "), dir, "") != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if err := os.Symlink("..", dir+"/b/m/loop"); err != nil {
		t.Fatal(err)
	}
	if _, err := files.VarsFiles(dir, "b"); err == nil {
		t.Error("a loop of links was followed")
	}
}

func TestExpand(t *testing.T) {
	env := map[string]string{"HOME": "/h/", "A": "x"}
	for path, want := range map[string]string{"~/$A/${A}y": "/h/x/xy", "$B/${C}/$": "$B/${C}/$", "a/~": "a/~", "~no-such-user/x": "~no-such-user/x"} {
		if got := userfile.Expand(path, func(name string) (string, bool) { return env[name], env[name] != "" }); got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}
