package pathexpand_test

import (
	"testing"

	"github.com/muster/muster/internal/base/pathexpand"
)

func in(table map[string]string) pathexpand.Lookup {
	return func(name string) (string, bool) { return table[name], table[name] != "" }
}

func TestAll(t *testing.T) {
	env, homes := in(map[string]string{"HOME": "/h/", "A": "x", "T": "~"}), in(map[string]string{"": "/me", "top": "/"})
	for path, want := range map[string]string{
		"~/$A/${A}y": "/h/x/xy", "$B/${C}/$": "$B/${C}/$", "${B$A}": "${B$A}", "${A": "${A", "$T/a": "/h/a",
		"a/~": "a/~", "~nobody/x": "~nobody/x", "~top": "/", "~top/x": "/x",
	} {
		if got := pathexpand.All(path, env, homes); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	if got := pathexpand.Tilde("~/x", in(nil), homes); got != "/me/x" {
		t.Errorf("without $HOME: got %s", got)
	}
}
