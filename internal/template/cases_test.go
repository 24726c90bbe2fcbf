package template_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/jinja"
	"github.com/muster/muster/internal/jinja/jinjatest"
	"github.com/muster/muster/internal/template"
	"github.com/muster/muster/internal/value"
)

var reference = flag.String("reference", "", "a Python that has Ansible, to prove the expected results against")

// environment is what the cases see, on both sides.
var environment = []string{"HOME=/home/someone", "GREETING=hello", "LC_ALL=C.UTF-8", "PATH=/usr/bin:/bin", "ANSIBLE_LOCAL_TEMP=" + os.TempDir()}

func allCases(t *testing.T) []jinjatest.Case {
	return append(jinjatest.Read(t, "../jinja/testdata/*.txt"), jinjatest.Read(t, "testdata/*.txt")...)
}

func caseTemplar(t testing.TB) *template.Templar {
	cfg, err := config.LoadFile(environment, t.TempDir(), "")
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

// askReference returns what real Ansible makes of each case.
func askReference(t *testing.T, cases []jinjatest.Case) (outcomes []string) {
	if *reference == "" {
		t.Skip("needs -reference")
	}
	cmd := exec.CommandContext(t.Context(), *reference, "reference.py")
	cmd.Dir, cmd.Env = "testdata", environment
	cmd.Stdin = bytes.NewReader(jinja.Must(json.Marshal(map[string]any{
		"vars":      json.RawMessage(jinjatest.VarsJSON),
		"templates": jinja.Map(cases, func(c jinjatest.Case) string { return c.Template }),
	})))
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &outcomes)
	}
	if err != nil {
		t.Fatal(err)
	}
	return outcomes
}

func TestCasesAgainstReference(t *testing.T) {
	cases := allCases(t)
	for i, got := range askReference(t, cases) {
		cases[i].Check(t, got)
	}
}
