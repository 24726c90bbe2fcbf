package ini_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/ini"
)

var ansibleCfg = ini.Dialect{InlineComments: true}

const sample = "[DEFAULT]\nshared = 1\n# note\n[a] ; note\nKey: x=y ; note\nkept = a;b # c\nlong = one\n\n  two\n\t# note\n  three\nempty ="

func TestParse(t *testing.T) {
	for _, text := range []string{sample, strings.ReplaceAll(sample, "\n", "\r"), "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n") + "\r\n\r\n"} {
		file, err := ansibleCfg.Parse(text, "f")
		if err != nil {
			t.Fatal(err)
		}
		for key, want := range map[string]string{"shared": "1", "key": "x=y", "kept": "a;b # c", "long": "one\n\ntwo\nthree", "empty": ""} {
			if got, found := file.Get("a", key); !found || got.Value != want {
				t.Errorf("%s is %q, want %q", key, got.Value, want)
			}
		}
		if _, found := file.Get("absent", "shared"); found {
			t.Error("a section that is not there inherits")
		}
	}
}

func TestDialect(t *testing.T) {
	file, err := ini.Dialect{KeepCase: true, BareKeys: true}.Parse("[a]\nK = 1 ; kept\nk\n  more", "f")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(file[0].Entries); got != "[{K 1 ; kept false f:2} {k  true f:3} {more  true f:4}]" {
		t.Error(got)
	}
}

func TestOnlyAnsibleCfgHasCommentsAfterAValue(t *testing.T) {
	file, err := ini.Parse("[DEFAULT]\nk = 1\n[a]\nk = x ; y", "f")
	if got := fmt.Sprint(file.Options("a"), err); got != "[{k 1 false f:2} {k x ; y false f:4}] <nil>" {
		t.Error(got)
	}
}

func TestErrors(t *testing.T) {
	for text, line := range map[string]int{"a=1": 1, "[a]\nword": 2, "[a]\nk=1\nK=2": 3, "[a]\n\n[a]": 3} {
		if _, err := ansibleCfg.Parse(text, "f"); err == nil || diag.Locate(err, "", diag.Pos{}).Pos.Line != line {
			t.Errorf("%q: got %v, want an error on line %d", text, err, line)
		}
	}
}

func FuzzLineEndings(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "")
		a, errA := ansibleCfg.Parse(text, "f")
		b, errB := ansibleCfg.Parse(strings.ReplaceAll(text, "\n", "\r\n"), "f")
		if (errA == nil) != (errB == nil) || len(a) != len(b) {
			t.Fatal(errA, errB)
		}
	})
}
