package files

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/pyregex"
)

const (
	onlyUTF8    = "Ansible reads only UTF-8"
	addsNewline = "Ansible adds a final newline"
	addsBlock   = "Ansible adds a second block"
	seesBOM     = "Ansible takes a byte order mark for text"
	dropsCR     = "Ansible ends every line in LF"
)

func TestLineInFile(t *testing.T) {
	edit := func(args string) string { return "lineinfile: {path: f, " + args + "}" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "append", Before: "a\n", Task: edit("line: b"), After: "a\nb\n", Why: "content", Returns: "{msg: line added, backup: ''}"},
		{Name: "no final newline", Before: "a", Task: edit("line: b"), After: "a\nb\n"},
		{Name: "there without a newline", Before: "a", Task: edit("line: a"), After: "a\n", Returns: "msg: line replaced"},
		{Name: "last match", Before: "k=1\nk=2\nz", Task: edit("line: k=3, regexp: ^k="), After: "k=1\nk=3\nz", Returns: "msg: line replaced"},
		{Name: "first match", Before: "k=1\nk=2\n", Task: edit("line: k=3, search_string: k=, firstmatch: yes"), After: "k=3\nk=2\n"},
		{Name: "CRLF", Before: "k=1\r\nz\r\n", Task: edit("line: k=2, regexp: '^k=.$'"), After: "k=2\r\nz\r\n", Why: "content", Differs: dropsCR},
		{Name: "added to CRLF", Before: "a\r\nz", Task: edit(`line: "b\nc", regexp: ^b`), After: "a\r\nz\r\nb\r\nc\r\n", Repeats: true, Differs: dropsCR},
		{Name: "mixed ends", Before: "a\nb\r\nc\n", Task: edit("line: x, insertafter: b$"), After: "a\nb\r\nx\r\nc\n", Differs: dropsCR},
		{Name: "removed from mixed ends", Before: "a\nb\r\nc\r\n", Task: edit("regexp: ^b$, state: absent"), After: "a\nc\r\n", Differs: dropsCR},
		{Name: "lone CR", Before: "k=1\rz\r", Task: edit("line: k=2, regexp: ^k"), After: "k=2\rz\r", Differs: dropsCR},
		{Name: "BOM", Before: "\ufeffk=1\n", Task: edit("line: k=2, regexp: ^k"), After: "\ufeffk=2\n", Differs: seesBOM},
		{Name: "BOM stays first", Before: "\ufeffa\r\n", Task: edit("line: b, insertbefore: BOF"), After: "\ufeffb\r\na\r\n", Differs: seesBOM},
		{Name: "new with a BOM", Task: edit("line: a, create: yes, encoding: utf-8-sig"), After: "\ufeffa\n"},
		{Name: "big-endian", Before: "\xfe\xff\x00a\x00\r\x00\n", Task: edit("line: b, regexp: '^[ab]', encoding: utf-16"), After: "\xfe\xff\x00b\x00\r\x00\n", Differs: dropsCR},
		{Name: "UTF-16 undeclared", Before: "\xff\xfea\x00\n\x00", Task: edit("line: b"), Fails: "is in UTF-16"},
		{Name: "with its own end", Before: "a\n", Task: edit(`line: "b\n", regexp: ^b`), After: "a\nb\n\n"},
		{Name: "null is given", Before: "a\n", Task: edit("line: b, insertafter: a, insertbefore: null"), Fails: "mutually exclusive"},
		{Name: "CRLF and mode alone", Before: "a\r\n", Task: edit("line: a, mode: '0600'"), After: "a\r\n", Why: "mode 0640 → 0600"},
		{Name: "CRLF unchanged", Before: "a\r\n", Task: edit("line: a"), OK: true},
		{Name: "not UTF-8", Before: "\xff\xfe\nk=\xe9\n\x80", Task: edit(`line: 'j=\1', regexp: 'k=(.)', backrefs: yes`), After: "\xff\xfe\nj=\xe9\n\x80", Differs: onlyUTF8},
		{Name: "cp1252", Before: "\x80\n", Task: edit("line: é, encoding: cp1252"), After: "\x80\n\xe9\n"},
		{Name: "UTF-16", Before: "\xff\xfea\x00\n\x00", Task: edit("line: b, encoding: utf-16"), After: "\xff\xfea\x00\n\x00b\x00\n\x00"},
		{Name: "outside the encoding", Before: "a\n", Task: edit("line: я, encoding: latin-1"), Fails: "cannot be written"},
		{Name: "unknown encoding", Before: "a\n", Task: edit("line: b, encoding: nope"), Fails: "cannot be read as nope"},
		{Name: "after", Before: "a\na\nz\n", Task: edit("line: b, insertafter: ^a"), After: "a\na\nb\nz\n"},
		{Name: "after the first", Before: "a\na\n", Task: edit("line: b, insertafter: ^a, firstmatch: yes"), After: "a\nb\na\n"},
		{Name: "before", Before: "a\nz\n", Task: edit("line: b, insertbefore: z"), After: "a\nb\nz\n"},
		{Name: "start", Before: "a\n", Task: edit("line: b, insertbefore: BOF"), After: "b\na\n"},
		{Name: "backrefs without a match", Before: "a\n", Task: edit("line: b, regexp: x, backrefs: yes"), OK: true},
		{Name: "remove", Before: "a\nb\na", Task: edit("line: a, state: absent"), After: "b\n", Returns: "{found: 2, msg: 2 line(s) removed}"},
		{Name: "remove from nothing", Task: edit("line: a, state: absent"), OK: true, Returns: "msg: file not present"},
		{Name: "create", Task: "lineinfile: {path: d/f, line: a, create: yes, mode: '0600'}", Why: "created", Then: `test "$(stat -c %a d/f)" = 600`, Varies: "msg"},
		{Name: "missing", Task: edit("line: a"), Fails: "does not exist", Returns: "rc: 257"},
		{Name: "through a link", Before: "a\n", Given: "ln -s f l", Task: "lineinfile: {path: l, line: b}", After: "a\nb\n", Then: "test -L l"},
		{Name: "mode alone", Before: "a\n", Task: edit("line: a, mode: '0600'"), Why: "mode 0640 → 0600"},
		{Name: "backup", Before: "a\n", Task: edit("line: b, backup: yes"), Then: `test "$(cat f.*~)" = a; test "$(stat -c %a f.*~)" = 640`, Varies: "backup FILES"},
		{Name: "validated", Before: "a\n", Task: edit("line: b, validate: 'grep -q b %s'"), After: "a\nb\n"},
		{Name: "invalid", Before: "a\n", Task: edit("line: b, backup: yes, validate: 'grep -q c %s'"), Fails: "failed to validate", Unforeseen: true},
		{Name: "validate without a path", Before: "a\n", Task: edit("line: b, validate: 'true'"), Fails: "validate must contain %s"},
		{Name: "bad mode", Before: "a\n", Task: edit("line: b, mode: q"), Fails: "octal or symbolic"},
		{Name: "bad pattern", Before: "a\n", Task: edit("line: b, regexp: '('"), Fails: "regexp is not a valid"},
		{Name: "misspelt", Before: "a\n", Task: edit("lien: b"), Fails: "Did you mean 'line'?"},
	})
}

func TestBlockInFile(t *testing.T) {
	edit := func(args string) string { return "blockinfile: {path: f, marker: '#{mark}', " + args + "}" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "append", Before: "a", Task: edit(`block: "x\ny"`), After: "a\n#BEGIN\nx\ny\n#END\n", Returns: "msg: Block inserted"},
		{Name: "update", Before: "\xff\n#BEGIN\nx\n#END\nz", Task: edit("block: w"), After: "\xff\n#BEGIN\nw\n#END\nz", Differs: onlyUTF8},
		{Name: "there without a newline", Before: "#BEGIN\nx\n#END", Task: edit("block: x"), OK: true, Differs: addsNewline},
		{Name: "CRLF", Before: "a\r\n#BEGIN\r\nx\r\n#END\r\n", Task: edit("block: w"), After: "a\r\n#BEGIN\r\nw\r\n#END\r\n", Differs: addsBlock},
		{Name: "CRLF unchanged", Before: "#BEGIN\r\nx\r\ny\r\n#END", Task: edit(`block: "x\ny\n"`), OK: true, Differs: addsBlock},
		{Name: "new in a CRLF file", Before: "a\r\n", Task: edit("block: x"), After: "a\r\n#BEGIN\r\nx\r\n#END\r\n", Differs: "Ansible adds LF lines"},
		{Name: "CRLF in the block", Before: "a\n", Task: edit(`block: "x\r\n"`), After: "a\n#BEGIN\nx\r\n#END\n"},
		{Name: "behind a BOM", Before: "\ufeff#BEGIN\nx\n#END\n", Task: edit("block: w"), After: "\ufeff#BEGIN\nw\n#END\n", Differs: seesBOM},
		{Name: "after BOF", Before: "a\n", Task: edit("block: x, insertafter: BOF"), After: "a\n#BEGIN\nx\n#END\n"},
		{Name: "before anything", Before: "a\nz\n", Task: edit("block: x, insertbefore: ''"), After: "a\n#BEGIN\nx\n#END\nz\n"},
		{Name: "remove", Before: "a\n#BEGIN\nx\n#END\nz", Task: edit("state: absent"), After: "a\nz", Returns: "msg: Block removed"},
		{Name: "nothing to remove", Before: "a", Task: edit("state: absent"), OK: true, Differs: addsNewline},
		{Name: "spaced", Before: "a\nz\n", Task: edit("block: x, insertbefore: z, prepend_newline: yes, append_newline: yes"), After: "a\n\n#BEGIN\nx\n#END\n\nz\n"},
		{Name: "across lines", Before: "a\nb\na\nc\n", Task: edit(`block: x, insertafter: '(?m)a\nb'`), After: "a\nb\n#BEGIN\nx\n#END\na\nc\n"},
		{Name: "create", Task: edit("block: x, create: yes"), After: "#BEGIN\nx\n#END\n", Returns: "msg: File created"},
	})
}

func TestReplace(t *testing.T) {
	edit := func(args string) string { return "replace: {path: f, " + args + "}" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "all", Before: "a1\r\n\xffa2", Task: edit(`regexp: 'a(\d)', replace: 'b\1'`), After: "b1\r\n\xffb2", Returns: "{msg: 2 replacements made, rc: 0}", Differs: onlyUTF8},
		{Name: "CRLF", Before: "k=1\r\nz\r\n", Task: edit("regexp: '^k=1$', replace: k=2"), After: "k=2\r\nz\r\n", Varies: "FILES"},
		{Name: "CRLF is not seen", Before: "a\r\n", Task: edit(`regexp: '\r'`), OK: true},
		{Name: "new lines in a CRLF file", Before: "a\r\nz", Task: edit(`regexp: a, replace: 'b\nc\r\nd'`), After: "b\r\nc\r\nd\r\nz", Differs: dropsCR},
		{Name: "a CRLF line removed", Before: "<\r\na\r\nz\r\n", Task: edit(`regexp: '^a\n', after: '<\n'`), After: "<\r\nz\r\n", Differs: dropsCR},
		{Name: "mixed ends given back", Before: "a\nb\r\nx\r\nc\n", Task: edit(`regexp: '(?s)(.*)x(.*)', replace: '\1y\2'`), After: "a\nb\r\ny\r\nc\n", Differs: dropsCR},
		{Name: "CR is not doubled", Before: "a\r\nb\n", Task: edit(`regexp: '\n', replace: '\r\n'`), After: "a\r\nb\r\n"},
		{Name: "new lines among mixed ends", Before: "x\nx\r\n", Task: edit(`regexp: x, replace: 'a\nb'`), After: "a\nb\na\r\nb\r\n", Differs: dropsCR},
		{Name: "BOM", Before: "\ufeffa", Task: edit("regexp: ^a, replace: b"), After: "\ufeffb", Differs: seesBOM},
		{Name: "BOM by name", Before: "\ufeffa", Task: edit(`regexp: '^\ufeff'`), After: "a"},
		{Name: "between", Before: "x<é\nx>x>", Task: edit("regexp: x, replace: w, after: '<', before: '>'"), After: "x<é\nw>x>"},
		{Name: "after", Before: "x<x\nx", Task: edit("regexp: x, after: '<'"), After: "x<\n"},
		{Name: "no section", Before: "x", Task: edit("regexp: x, after: q"), OK: true},
		{Name: "bad group", Before: "y", Task: edit(`regexp: x, replace: '\9'`), Fails: "Unable to process replace"},
	})
}

// Whatever the bytes, adding a line and taking it out again gives back the text, with at most a last line end more.
func TestAddingALineKeepsEveryOtherByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "\n", "\r\n", "\xff", " "})).Draw(t, "text"), "")
		task := lineInFile{Line: new("NEW"), placement: placement{InsertAfter: new("^a")}}
		added := &edit{old: text, new: text}
		if err := task.ensure(added); err != nil || !strings.Contains(added.new, "NEW") {
			t.Fatalf("got %q, %v", added.new, err)
		}
		removed := &edit{old: added.new}
		if err := task.remove(removed); err != nil || removed.new != text && removed.new != text+"\n" && removed.new != text+"\r\n" {
			t.Fatalf("%q became %q, %v", text, removed.new, err)
		}
	})
}

// Apart from line ends, replace gives what a plain substitution does, and a text of one kind stays of that kind.
func TestReplaceKeepsLineEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := func(name string, from ...string) string {
			return strings.Join(rapid.SliceOf(rapid.SampledFrom(from)).Draw(t, name), "")
		}
		plain, task := "\n"+pieces("text", "a", "b", "\n", "\xff"), replace{Replace: pieces("replacement", "a", "c", "\n", `\g<0>`)}
		re, _ := pyregex.Compile(rapid.SampledFrom([]string{"a", "$", "^", `a\n`, `\nb*`, "(?s)a.*b"}).Draw(t, "pattern"), pyregex.Multiline)
		want, _, _ := re.Sub(task.Replace, plain, 0)
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			text := newSplice(strings.ReplaceAll(plain, "\n", newline))
			_, err := task.substitute(re, text, 0, len(plain))
			if got, want := text.finish(), strings.ReplaceAll(want, "\n", newline); err != nil || got != want {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}
