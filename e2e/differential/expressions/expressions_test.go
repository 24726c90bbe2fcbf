// Package expressions compares muster's templates with Ansible's, on the cases that were written down and on generated ones.
package expressions

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/e2e/differential"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/jinja/jinjatest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/testbed"
)

var (
	record     = flag.String("record", "", "a `file` to which to add each shrunk difference, with Ansible's answer")
	kept       = flag.String("answers", "", "keep Ansible's answers in this `file`, and ask only for those that it lacks")
	showListed = flag.Bool("listed", false, "show the differences that the manual lists too")
)

// variables returns those of the cases, for a playbook in a folder.
func variables(dir string) *value.Dict {
	vars, dir := jinjatest.Vars(), jinja.Must(filepath.Abs(dir))
	vars.Update(value.DictOf("playbook_dir", dir, "ansible_search_path", []string{dir}))
	return vars
}

// ansible is a running reference.py.
type ansible struct {
	t       *testing.T
	in      *json.Encoder
	out     *json.Decoder
	answers map[string]string
}

// startAnsible starts the reference in a folder, which holds the files that lookups read.
func startAnsible(t *testing.T, dir string) *ansible {
	cmd := exec.CommandContext(t.Context(), filepath.Join(differential.Ansible(t), "python"), jinja.Must(filepath.Abs("testdata/reference.py")))
	cmd.Dir, cmd.Env = dir, jinjatest.Environment
	a := &ansible{t, json.NewEncoder(jinja.Must(cmd.StdinPipe())), json.NewDecoder(jinja.Must(cmd.StdoutPipe())), map[string]string{}}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	if err := a.in.Encode(json.RawMessage(value.JSON(variables(dir), value.JSONStyle{}))); err != nil {
		t.Fatal(err)
	}
	for _, got := range a.ask("{{ '::1' | ansible.utils.ipaddr }}", "{{ {} | community.general.json_query('a') }}", "{{ 'a' | password_hash }}") {
		if failed(got) {
			testbed.Lacks(t, "Ansible's collections and their libraries", "pip install ansible jmespath netaddr passlib")
		}
	}
	return a
}

// ask returns the outcome of each template.
func (a *ansible) ask(templates ...string) []string {
	unknown := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(templates))), func(text string) bool { return a.answers[text] != "" })
	for batch := range slices.Chunk(unknown, 200) { // so that a template which crashes the reference can be found
		var outcomes []string
		if err := a.in.Encode(batch); err != nil {
			a.t.Fatal(err)
		}
		if err := a.out.Decode(&outcomes); err != nil {
			a.t.Fatalf("the reference has stopped: %v, at one of %q", err, batch)
		}
		for i, text := range batch {
			a.answers[text] = outcomes[i]
		}
	}
	return jinja.Map(templates, func(text string) string { return a.answers[text] })
}

// remember takes the answers that a file has, and puts all there at the end of the test.
func (a *ansible) remember(file string) {
	if text, err := os.ReadFile(file); err == nil {
		jinja.Check(json.Unmarshal(text, &a.answers))
	}
	a.t.Cleanup(func() { jinja.Check(os.WriteFile(file, jinja.Must(json.Marshal(a.answers)), 0o644)) })
}

// agreesNow asks again about a template, since it may read the clock.
func (a *ansible) agreesNow(text string, own func(string) string) bool {
	delete(a.answers, text)
	before, want := own(text), a.ask(text)[0]
	return want == before || want == own(text)
}

// maxOutcome is how many characters of an outcome are compared. reference.py cuts its answers there too.
const maxOutcome = 1 << 20

// evaluator returns muster's side, and moves into the folder of the files.
func evaluator(t *testing.T) func(text string) string {
	cfg, err := config.LoadFile(jinjatest.Environment, t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("testdata")
	templar := template.New(template.Options{Config: cfg}).With(variables("."))
	return func(text string) (outcome string) {
		defer func() {
			if p := recover(); p != nil {
				outcome = fmt.Sprint("panic: ", p)
			}
		}()
		outcome = jinjatest.Outcome(templar.Value(&value.Template{Text: text}))
		if len(outcome) > maxOutcome {
			runes := []rune(outcome)
			return string(runes[:min(len(runes), maxOutcome)])
		}
		return outcome
	}
}

func failed(outcome string) bool {
	return strings.HasPrefix(outcome, "error: ") || strings.HasPrefix(outcome, "undefined: ")
}

// essence is what has to agree: a value, or that there is none.
func essence(outcome string) string {
	if failed(outcome) {
		return "fails"
	}
	return outcome
}

func TestGenerated(t *testing.T) {
	g, reference := readGrammar(t), startAnsible(t, "testdata")
	if *record != "" {
		*record = jinja.Must(filepath.Abs(*record))
	}
	if *kept != "" {
		reference.remember(jinja.Must(filepath.Abs(*kept)))
	}
	own := evaluator(t)
	differs := func(cases []*node) []bool {
		texts := jinja.Map(cases, (*node).template)
		verdicts := make([]bool, len(cases))
		for i, want := range reference.ask(texts...) {
			verdicts[i] = essence(own(texts[i])) != essence(want)
		}
		return verdicts
	}
	literal := func(n *node) (string, bool) {
		text := own(n.template())
		return text, !failed(text) && !strings.Contains(text, `\`) && own(leaf(text).template()) == text
	}
	cases := differential.Generate(2000, func(_ uint64, random *rand.Rand) *node { return g.generate(random) })
	values, excused, seen := 0, map[string]int{}, map[string]bool{}
	for i, differing := range differs(cases) {
		if !failed(reference.answers[cases[i].template()]) {
			values++
		}
		if !differing {
			continue
		}
		least := differential.Shrink(cases[i], func(n *node) []*node { return n.simpler(literal) }, differs)
		text := least.template()
		got, want := own(text), reference.answers[text]
		operands := jinja.Map(least.children, func(child *node) string { return own(child.template()) })
		if reason := (difference{least, got, want, operands}).reason(); reason != "" {
			if excused[reason]++; *showListed {
				t.Logf("%q\n   got %.200s\n  want %.200s", text, got, want)
			}
		} else if !seen[text] && !reference.agreesNow(text, own) {
			seen[text] = true
			t.Errorf("case %d: %q\n   got %.200s\n  want %.200s", i+1, text, got, want)
			keep(t, text, want)
		}
	}
	t.Logf("%d templates, of which %d have a value in Ansible", len(cases), values)
	for _, reason := range slices.Sorted(maps.Keys(excused)) {
		t.Logf("%d differ as listed: %s", excused[reason], reason)
	}
}

// keep adds a case to the file that -record names.
func keep(t *testing.T, text, want string) {
	if *record == "" {
		return
	}
	file, err := os.OpenFile(*record, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := fmt.Fprintf(file, "%s => %s\n", strings.ReplaceAll(text, "\n", "¶"), essence(want)); err != nil {
		t.Fatal(err)
	}
}

// TestFound holds muster to Ansible's answers on the cases that once differed. It needs no Ansible.
func TestFound(t *testing.T) {
	cases := jinjatest.Read(t, "testdata/found.txt")
	own := evaluator(t)
	for _, c := range cases {
		if got := own(c.Template); essence(got) != c.Want {
			t.Errorf("%s: %q\n   got %s\n  want %s", c.Pos, c.Template, got, c.Want)
		}
	}
}

// TestWrittenCases proves the expected results in the tests of the packages jinja and template.
func TestWrittenCases(t *testing.T) {
	const internal = "../../../internal/"
	cases := append(jinjatest.Read(t, internal+"lang/jinja/testdata/*.txt"), jinjatest.Read(t, internal+"project/template/testdata/*.txt")...)
	texts := jinja.Map(cases, func(c jinjatest.Case) string { return c.Template })
	for i, got := range startAnsible(t, internal+"project/template/testdata").ask(texts...) {
		cases[i].Check(t, got)
	}
}

func TestTheGrammarNamesEveryPlugin(t *testing.T) {
	text := string(jinja.Must(os.ReadFile("testdata/grammar.txt")))
	// These need a server or an inventory, and have tests of their own.
	beyond := []string{"url", "inventory_hostnames"}
	for kind, forms := range map[template.Kind][]string{
		template.Filter: {"| %s"}, template.Test: {" is %s", "'%s'"}, template.Lookup: {"('%s'"},
	} {
		for _, name := range template.Names(kind) {
			name = strings.TrimPrefix(name, collection.Builtin+".")
			named := slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, fmt.Sprintf(form, name)) })
			if !named && (kind != template.Lookup || !slices.Contains(beyond, name)) {
				t.Errorf("no form has the %s %s", kind, name)
			}
		}
	}
}
