package param_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
)

type rule struct {
	Port  int    `arg:"port,required"`
	Token string `arg:"token,secret"`
}

type sample struct {
	Paths  []string `arg:"paths,path" aliases:"path"`
	Update string   `arg:"update" choices:"yes,no,auto" default:"auto"`
	Size   *int64   `arg:"size" type:"bytes"`
	On     *bool    `arg:"on"`
	Rules  []rule   `arg:"rules"`
}

func TestDecode(t *testing.T) {
	args := moduletest.YAML(t, "{path: 'a,b', update: yes, size: 1.5K, 'on': null, rules: [{port: '80'}, 'port=1.0 token=\"a b\"']}")
	got, err := param.Decode[sample](args, param.Context{Expand: func(path string) string { return "/" + path }})
	want := sample{Paths: []string{"/a", "/b"}, Update: "yes", Size: new(int64(1536)), Rules: []rule{{Port: 80}, {1, "a b"}}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if secrets := param.Of[sample]().Secrets(args); fmt.Sprint(secrets) != "[a b]" {
		t.Errorf("secrets: %q", secrets)
	}
	if _, err := param.Decode[sample](moduletest.YAML(t, "size: 1Y"), param.Context{}); err == nil {
		t.Error("a size past 64 bits was accepted")
	}
}

func TestCheckNames(t *testing.T) {
	err := param.Of[sample]().CheckNames("sample", moduletest.YAML(t, "{updte: 1, size: '{{ x }}'}"))
	const want = "Unsupported parameters for (sample) module: updte. Supported parameters include: on, paths, rules, size, update (path)."
	if e, ok := errors.AsType[*diag.Error](err); !ok || e.Error() != want || e.Hint != "Did you mean 'update'?" {
		t.Errorf("got %v", err)
	}
}

// The messages and their order are those of validate_argument_spec in ansible-core 2.20.
func TestProblems(t *testing.T) {
	schema, err := param.FromData(moduletest.YAML(t, `
a: {type: int}
b: {type: list, elements: int}
c:
  type: dict
  options: {x: {required: true}, v: {type: bool}, z: {choices: [1, 2], type: int}}
  required_together: [[v, x]]
  mutually_exclusive: [[v, z]]
  required_if: [[z, 3, [x]]]
  required_one_of: [[x]]
  required_by: {v: x}
d: {type: list, choices: [a, b]}
e: {type: dict}
j: {required: true}
l: {type: list, elements: dict, options: {q: {type: int}}}`))
	if err != nil {
		t.Fatal(err)
	}
	_, problems := schema.Validate(moduletest.YAML(t, "{a: x, b: [1, x], c: {v: 1, z: 3, w: 1}, d: [a, c, e], e: abc, l: [{q: a}]}"), param.Context{})
	var got []string
	for _, problem := range problems {
		got = append(got, problem.Error())
	}
	want := []string{
		"missing required arguments: j",
		`argument 'a' is of type str and we were unable to convert to int: "'x'" cannot be converted to an int`,
		`Elements value for option 'b' is of type str and we were unable to convert to int: "'x'" cannot be converted to an int`,
		"argument 'e' is of type str and we were unable to convert to dict: dictionary requested, could not parse JSON or key=value",
		"value of d must be one or more of: a, b. Got no match for: c, e",
		"parameters are mutually exclusive: v|z found in c",
		"missing required arguments: x found in c",
		"value of z must be one of: 1, 2, got: 3 found in c",
		"parameters are required together: v, x found in c",
		"one of the following is required: x found in c",
		"z is 3 but all of the following are missing: x found in c",
		"missing parameter(s) required by 'v': x found in c",
		`argument 'q' is of type str found in 'l'. and we were unable to convert to int: "'a'" cannot be converted to an int`,
		"c.w. Supported parameters include: v, x, z.",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// Any text either converts or is refused, and what has converted once converts again to itself.
func FuzzCoercion(f *testing.F) {
	for _, seed := range []string{"", "1e400", "9.9Y", `a=1, b='c d\`, "{'a': 1}", "1,2", "yes"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"bool", "int", "list", "dict", "json", "str"} {
			schema := &param.Schema{Params: []param.Param{{Name: "a", Type: name}, {Name: "b", Type: "bytes"}}}
			schema.Validate(value.DictOf("b", text), param.Context{})
			once, problems := schema.Validate(value.DictOf("a", text), param.Context{})
			if twice, _ := schema.Validate(once, param.Context{}); problems == nil && value.Repr(once) != value.Repr(twice) {
				t.Errorf("%s: %s, then %s", name, value.Repr(once), value.Repr(twice))
			}
		}
	})
}
