package files

import (
	"encoding/base64"
	"strings"
)

var (
	plainLines = []string{"a=1", "a=2", "b = 2", "#a=1", "  a=1", "a=1 ", "port 22", "Port 80", "", "", "[main]", "né=ü", "7", "True", "x\ty", `c:\dir`}
	newLines   = []any{"a=1", "a=1", "a=2", "a=3", "b = 2", "port 22", "new", "né=ü", "", " ", `c:\dir`, 7, true, 1.5, "two\nlines", "a=1\n", []any{"a", 1}}
	patterns   = []any{"^a=", "^a=", "^#?a=", "a", `^(\w+)=(\d)$`, `(?i)^port (\d+)`, `^(?P<key>b) = .*`, "^$", "2$", `\s+$`, "^", ".*", "", "nothing", `^\[main\]`, "é", 7, `1\n`, "(", `^\s*a(?==)`}
)

func (g *generator) placement(percent int) {
	name := g.pick("insertafter", "insertbefore")
	g.set(percent, name, patterns...)
	g.set(percent/3, name, "EOF", "BOF")
	g.set(1, "insertafter", "EOF")
}

func (g *generator) editable(content string) {
	g.Args["path"] = g.place("f", content, 22)
	g.attributes(g.likelier(15))
	g.safeguards()
}

func (g *generator) lineInFile() {
	g.editable(g.content(6, plainLines...))
	g.set(30, "state", "absent", "absent", "present")
	g.set(92, "line", newLines...)
	g.set(50, "regexp", patterns...)
	if !g.has("regexp") || g.chance(3) {
		g.set(30, "search_string", "a=", "a=1", "port", "[main]", "", ".*", 7, "é", "1\n")
	} else if g.flags(30, "backrefs"); g.has("backrefs") {
		g.set(60, "line", `\1=9`, `\1`, `\g<key> = 5`, `\g<0>!`, `\2\t\1`, `\\1`)
	}
	g.placement(40)
	g.flags(25, "firstmatch")
	g.flags(2*g.likelier(15), "create")
	g.set(3, "encoding", "utf-8", "latin-1", "UTF8")
}

func (g *generator) blockInFile() {
	const begin, end = "# BEGIN ANSIBLE MANAGED BLOCK", "# END ANSIBLE MANAGED BLOCK"
	whole := begin + "\na=1\n" + end
	g.editable(g.content(5, append([]string{whole, whole, whole, begin + "\nold\n\n" + end, begin, end, "<BEGIN>\na=1\n<END>"}, plainLines[:12]...)...))
	g.set(25, "state", "absent", "absent", "present")
	g.set(92, "block", "a=1", "a=1\n", "a=1\n", "one\ntwo\n", "one\n\n", "\none", "  né\n", "", "\n", 7, true, "a\fb", map[string]any{"k": 1})
	g.set(20, "marker", "<{mark}>", "<{mark}>", "# fixed", "{mark} {mark}", "# {mark} ANSIBLE MANAGED BLOCK\n", "")
	g.set(5, "marker_begin", "START", "", 1)
	g.set(5, "marker_end", "STOP", "BEGIN")
	g.placement(40)
	g.set(4, g.pick("insertafter", "insertbefore"), `(?m)^a=1\n`, `(?m)^b.*$`, `(?ms)a.*2`)
	g.flags(22, "prepend_newline", "append_newline")
	g.flags(2*g.likelier(15), "create")
}

func (g *generator) replace() {
	g.editable(g.content(7, plainLines...))
	g.set(100, "regexp", patterns...)
	g.set(20, "regexp", `\n+`, "$", `\d*`, `(a)|(b)`, `\b`, `(?s)a.*2`, `\Z`)
	g.set(85, "replace", "X", "X", "a=1", "", `\1`, `<\g<0>>`, `\2\1`, `a\nb`, "a\n", `\\`, `\q`, "é", 7, true, `\g<key>`)
	g.set(22, "after", "a=1", `\[main\]`, "^", "2\n", "nothing", "", "(a|b)", "a|b", 7)
	g.set(22, "before", "b = 2", "[Pp]ort", "$", "\n", "nothing", "", "2|7")
	g.set(4, "encoding", "utf-8", "latin-1", "ascii")
}

func (g *generator) iniFile() {
	g.Args["path"] = g.place("f", g.content(8, "[main]", "[main]", "[main]", "[other]", "[ main ]", "  [main]", "[main] ; note", "a = 1", "a = 1", "a=1", "a = 2", "a = 3 ",
		"  a = 1", "#a = 1", "; a=2", "a", "a =", "ab = 1", "b = 1", "b = x y", "A = 1", "a: 1", "", "", "# note", "é = ü"), 18)
	g.set(85, "section", "main", "main", "main", "main", "other", "new", "", " main", 7, "ma.n")
	g.set(88, "option", "a", "a", "a", "a", "a", "b", "new", "é", "a.", 7, "")
	g.set(28, "state", "absent", "absent", "present")
	if g.chance(72) {
		g.set(90, "value", "1", "1", 1, "2", "9", "x y", "", " 1", true, 1.5, "ü", `\1`)
	} else {
		g.set(100, "values", []any{"1", "2"}, []any{"2", "1"}, []any{1, 9}, []any{"9", "8", "9"}, []any{}, []any{""}, "1,2", "1", 2)
	}
	g.set(8, "section_has_values", []any{map[string]any{"option": "b", "value": "1"}}, []any{map[string]any{"option": "a", "values": []any{"1", "2"}}},
		[]any{map[string]any{"option": "a"}}, []any{map[string]any{"option": "a", "value": 2}, map[string]any{"option": "b", "value": "1"}}, []any{})
	g.set(30, "exclusive", false, false, "no", true)
	g.set(15, "modify_inactive_option", false, false, true)
	g.flags(13, "allow_no_value", "no_extra_spaces", "ignore_spaces", "create")
	g.flags(g.likelier(10), "follow", "backup")
	g.attributes(g.likelier(12))
}

var hostNames = []string{"one.test", "two.test", "[one.test]:2222", "192.0.2.1"}

const givenSalt = "twenty bytes of salt"

// publicKey returns one of a few keys that ssh-keygen can read.
func (g *generator) publicKey() string {
	kind, rest := "ssh-ed25519", "\x00\x00\x00\x20"+strings.Repeat(g.pick("1", "2", "3"), 32)
	if g.chance(20) {
		kind, rest = "sk-ssh-ed25519@openssh.com", rest+"\x00\x00\x00\x04ssh:"
	}
	return kind + " " + base64.StdEncoding.EncodeToString(append([]byte{0, 0, 0, byte(len(kind))}, kind+rest...))
}

func (g *generator) knownHosts() {
	line := func() string {
		hosts := g.pick(append([]string{"one.test", "one.test", "one.test", "one.test,192.0.2.1", "*.test", hashName("one.test", []byte(givenSalt))}, hostNames...)...)
		return g.pick("", "", "", "", "", "", "", "@cert-authority ", "@revoked ") + hosts + " " + g.publicKey() + g.pick("", "", "", " note")
	}
	lines := []string{line(), line(), line(), "# note", ""}
	g.Args["path"] = g.place("f", g.content(4, lines...), 15)
	g.set(100, "name", "one.test", "one.test", "one.test", "one.test", "one.test", "ONE.test", "two.test", "[one.test]:2222", "192.0.2.1")
	g.set(88, "key", lines[0], lines[0]+"\n", line(), "one.test "+g.publicKey())
	g.set(35, "state", "absent", "absent", "present")
	g.flags(20, "hash_host")
}

func (g *generator) authorizedKey() {
	line := func() string {
		return g.pick("", "", "", "no-pty ", `command="echo a, b",no-pty `, `no-pty,from="192.0.2.1" `) + g.publicKey() + g.pick("", " me@one", " me@one", " two words")
	}
	lines := []string{line(), line(), line(), "# note", "", "not a key"}
	g.Args["path"], g.Args["user"] = g.place("f", g.content(4, lines...), 20), userMark
	g.set(100, "key", lines[0], lines[0], lines[0]+"\n", line(), line(), lines[1]+"\n# note\n"+line(), "not a key", "")
	g.set(30, "state", "absent", "absent", "present")
	g.set(20, "key_options", "no-pty", `from="192.0.2.1",no-pty`, "", `environment="A=1",environment="B=2"`)
	g.set(20, "comment", "me@one", "new", "", 7)
	g.flags(25, "exclusive", "manage_dir", "follow")
}
