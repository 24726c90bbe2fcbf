package playbook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/userfile"
)

// load reads play.yml of an archive, with templates left as they are.
func load(t *testing.T, archive string) (*Playbook, error) {
	t.Helper()
	dir := t.TempDir()
	files, err := txtar.FS(txtar.Parse([]byte("-- play.yml --\n" + archive)))
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		t.Skip(err)
	}
	loader := &Loader{Files: &userfile.Loader{}, Evaluate: func(_ *Context, v any) (any, error) { return v, nil }}
	return loader.Load(filepath.Join(dir, "play.yml"))
}

func TestMistakesNameTheirPlace(t *testing.T) {
	const play = "- hosts: all\n  tasks:\n"
	for _, c := range []struct{ source, place, cause, hint string }{
		{"- hosts: all\n  gather_fact: false\n", "play.yml:2:3", "'gather_fact' is not a valid attribute for a Play", "'gather_facts'"},
		{play + "  - ping:\n    wehn: true\n", "play.yml:4:5", "conflicting action statements: ping, wehn", "'when'"},
		{play + "  - block: []\n    loop: [1]\n", "play.yml:4:5", "'loop' is not a valid attribute for a Block", ""},
		{play + "  - ping:\n    loop: [1]\n    with_items: [2]\n", "play.yml:5:5", "duplicate loop", ""},
		{play + "  - ping:\n    loop_control: {lable: x}\n", "play.yml:4:20", "'lable' is not a valid attribute", "'label'"},
		{play + "  - ping:\n    register: 1st\n", "play.yml:4:15", "Invalid variable name '1st'", "digit"},
		{play + "  - include_tasks: a.yml\n    become: true\n", "play.yml:4:5", "'become' is not a valid attribute for a TaskInclude", "apply"},
		{play + "  - import_tasks: setpu.yml\n-- setup.yml --\n", "play.yml:3:5", "Could not find or access", "'setup.yml'"},
		{play + "  - import_tasks: a.yml\n-- a.yml --\n- import_tasks: a.yml\n", "a.yml:1:3", "imports itself", "include_tasks"},
		{"- import_playbook: play.yml\n", "play.yml:1:20", "imports itself", ""},
		{"- {hosts: all, roles: [ngnix]}\n-- roles/nginx/x --\n", "play.yml:1:24", "The role 'ngnix' was not found", "'nginx'"},
		{"- {hosts: all, roles: [a]}\n-- roles/a/meta/main.yml --\ndependencies: [a]\n", "main.yml:1:16", "recursion loop", ""},
		{"- {hosts: all, roles: [a]}\n-- roles/a/tasks/main.yml --\n- import_role: {name: a}\n", "main.yml:1:23", "nest more than", "condition"},
	} {
		_, err := load(t, c.source)
		if err == nil {
			t.Errorf("no error from:\n%s", c.source)
			continue
		}
		got := diag.Locate(err, "", diag.Pos{})
		if !strings.HasSuffix(got.Pos.String(), c.place) || !strings.Contains(got.Error(), c.cause) || !strings.Contains(got.Hint, c.hint) {
			t.Errorf("got %s: %v (%s)\nwant %s: %s (%s)", got.Pos, got, got.Hint, c.place, c.cause, c.hint)
		}
	}
}

func TestKeywordsAreInherited(t *testing.T) {
	pb, err := load(t, `- hosts: all
  become: true
  tags: p
  roles: [{role: r, when: a, tags: [r]}]
-- roles/r/tasks/main.yml --
- block:
    - {name: own, ping: , when: [c, d], become: false}
  when: b
  name: not inherited
`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	Walk(pb.Plays[0].Sections[1], func(task *Task) {
		got = append(got, task.Title(task.Name()), task.Keywords[Become].Text(), task.Keywords[Become].Outer.Text())
		for _, item := range append(task.Keywords[When].All(), task.Keywords[Tags].All()...) {
			got = append(got, item.Text())
		}
	})
	if want := "r : own|False|True|a|b|c|d|p|r"; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %q", strings.Join(got, "|"), want)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("- hosts: all\n  roles: [{role: r, vars: {a: 1}}]\n  tasks: [{block: [ping: ], rescue: [action: debug msg=x]}]\n-- roles/r/tasks/main.yml --\n- meta: noop\n")
	f.Add("- hosts: [a]\n  vars_prompt: [name: x]\n  handlers: [{listen: a, local_action: {module: ping}, register: {a: b}}]\n")
	f.Fuzz(func(t *testing.T, source string) {
		if pb, err := load(t, source); err == nil && len(pb.Plays) == 0 {
			t.Error("a playbook without plays was accepted")
		}
	})
}
