package template_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/jinja/jinjatest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
)

func allCases(t *testing.T) []jinjatest.Case {
	return append(jinjatest.Read(t, "../../lang/jinja/testdata/*.txt"), jinjatest.Read(t, "testdata/*.txt")...)
}

func caseTemplar(t testing.TB) *template.Templar {
	cfg, err := config.LoadFile(jinjatest.Environment, t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	vars := jinjatest.Vars()
	vars.Set("playbook_dir", jinja.Must(filepath.Abs("testdata")))
	return template.New(template.Options{Config: cfg}).With(vars)
}

func outcome(templar *template.Templar, c jinjatest.Case) string {
	if condition, ok := strings.CutPrefix(c.Template, "when: "); ok {
		return jinjatest.Outcome(templar.Cond(&value.Template{Text: condition, Pos: c.Pos}, nil, c.Pos))
	}
	return jinjatest.Outcome(templar.Value(&value.Template{Text: c.Template, Pos: c.Pos}))
}

func TestCases(t *testing.T) {
	templar, cases := caseTemplar(t), allCases(t)
	t.Chdir("testdata")
	for _, c := range cases {
		c.Check(t, outcome(templar, c))
	}
}
