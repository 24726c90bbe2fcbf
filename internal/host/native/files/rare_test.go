package files

import (
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
)

func TestAssemble(t *testing.T) {
	const parts = `mkdir -p d/sub; printf 'b\377' >d/2; printf 'a\r\n' >d/1; printf c >d/3; echo h >d/.h`
	moduletest.Conform(t, Rare(), []moduletest.Case{
		{Name: "join", Given: parts, Task: "assemble: {src: d, dest: ./f}", After: "h\na\r\nb\xff\nc"},
		{Name: "some", Given: parts, Before: "old", Task: `assemble: {src: d, dest: f, ignore_hidden: yes, regexp: '[^2]', delimiter: '#\t'}`, After: "a\r\n#\t\nc"},
		{Name: "invalid", Given: parts, Before: "old", Task: "assemble: {src: d, dest: f, validate: 'false %s'}", Fails: "failed to validate", Unforeseen: true},
		{Name: "no folder", Task: "assemble: {src: d, dest: f}", Fails: "Source (d) does not exist"},
	})
}

func TestTempFile(t *testing.T) {
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "file", Task: "tempfile: {path: ., suffix: .x}", Repeats: true, Varies: "path FILES", Then: modeIs("ansible.*.x", "600")},
		{Name: "folder", Env: []string{"TMPDIR=$DIR"}, Task: "tempfile: {state: directory, prefix: p}", Repeats: true, Varies: "path FILES", Then: modeIs("p*", "700")},
		{Name: "nowhere", Task: "tempfile: {path: x}", Fails: "No such file or directory"},
	})
}

func TestINIFile(t *testing.T) {
	edit := func(args string) string { return "ini_file: {path: ./f, section: s, " + args + "}" }
	moduletest.Conform(t, Rare(), []moduletest.Case{
		{Name: "new file", Task: edit("option: k, value: 1"), After: "\n[s]\nk = 1\n", Returns: "msg: section and option added"},
		{Name: "change", Before: "\ufeff[t]\r\nk=0\r\n[ s ]\r\nk=0\r\nk=2\r\nkk=\xff", Task: edit("option: k, value: 1"), After: "[t]\r\nk=0\r\n[ s ]\r\nk = 1\r\nkk=\xff", Differs: onlyUTF8},
		{Name: "add above comments", Before: "[s]\na=1\n\n# t\n[t]\n", Task: edit("option: k, value: 1, no_extra_spaces: yes"), After: "[s]\na=1\nk=1\n\n# t\n[t]\n"},
		{Name: "uncomment", Before: "[s]\n; k = 0\n", Task: edit("option: k, value: 1"), After: "[s]\nk = 1\n"},
		{Name: "leave comments", Before: "[s]\n; k = 0\n", Task: edit("option: k, value: 1, modify_inactive_option: no"), After: "[s]\nk = 1\n; k = 0\n"},
		{Name: "spaces", Before: "[s]\nk=1\n", Task: edit("option: k, value: 1, ignore_spaces: yes"), OK: true},
		{Name: "several", Before: "[s]\nk = 2\nk = 9\n", Task: edit("option: k, values: [1, 2], exclusive: no"), After: "[s]\nk = 2\nk = 9\nk = 1\n"},
		{Name: "alone", Before: "[s]\n", Task: edit("option: k, allow_no_value: yes"), After: "[s]\nk\n"},
		{Name: "one line is left", Before: "[s]\nk = 1\nk = 2\n", Task: edit("option: k, value: 9, allow_no_value: yes"), After: "[s]\nk = 9\n", Differs: "Ansible adds a third"},
		{Name: "mixed ends", Before: "[t]\n[s]\r\na=1\r\n", Task: edit("option: k, value: 1"), After: "[t]\n[s]\r\na=1\r\nk = 1\r\n", Differs: dropsCR},
		{Name: "which section", Before: "[s]\nid=1\n[s]\nid=2\n", Task: edit("option: k, value: 1, section_has_values: [{option: id, value: 2}]"), After: "[s]\nid=1\n[s]\nid=2\nk = 1\n"},
		{Name: "no section", Before: "a=1\n[s]\n", Task: "ini_file: {path: f, option: k, value: 1}", After: "a=1\nk = 1\n[s]\n"},
		{Name: "remove a value", Before: "[s]\nk=1\nk=2\n", Task: edit("option: k, value: 1, exclusive: no, state: absent"), After: "[s]\nk=2\n"},
		{Name: "remove a section", Before: "[s]\nk=1\n[t]\n", Task: edit("state: absent"), After: "[t]\n"},
		{Name: "no value", Task: edit("option: k"), Fails: "must be defined"},
	})
}
