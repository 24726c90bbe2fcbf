package files

import (
	"maps"
	"strings"
)

func (g *generator) file() {
	if g.Args["path"] = g.place("f", "one\n", 70); g.chance(15) {
		g.Given, g.Args["path"] = tree{"f2": g.fileNode("outside\n")}, at("f")
		g.fill(g.Given, "f", true)
		if g.chance(30) {
			g.Given["f/out"] = node{Kind: link, Data: "../f2"}
		}
		g.flags(70, "recurse")
		g.set(80, "state", "directory", "directory", "directory", "absent")
	} else {
		g.set(88, "state", "absent", "directory", "directory", "file", "touch", "touch", "link", "link", "link", "hard", "hard")
		g.flags(4, "recurse")
	}
	if state := g.text("state"); (state == "link" || state == "hard") && g.chance(93) || g.chance(3) {
		src := g.place("s", "source\n", 35)
		g.set(100, "src", src, src, src, strings.TrimPrefix(src, at("")), "f2", at("f2"))
		g.flags(55, "force")
	}
	g.set(5, "path", g.text("path")+"/")
	g.flags(30, "follow")
	g.attributes(45)
	for _, name := range []string{"modification_time", "access_time"} {
		if g.set(14, name, "preserve", "preserve", "now", "201001020304.05", "200102030405.06", 201001020304.05, "soon"); g.chance(2) {
			g.Args[name], g.Args[name+"_format"] = "2 Mar 2011 4:05", "%d %b %Y %H:%M"
		}
	}
}

// destination adds the arguments that say where one file goes.
func (g *generator) destination(content string) {
	g.Args["dest"] = g.place("f", g.pick(content, "old\n"), 60)
	g.set(12, "dest", g.text("dest")+"/")
	g.set(15, "force", false, false, "no", true)
	g.flags(20, "follow")
	g.attributes(35)
	g.set(8, "mode", "preserve")
	g.set(8, "directory_mode", "0700", 0o750, "g+w")
	g.safeguards()
}

func (g *generator) copy() {
	switch g.pick("content", "file", "file", "tree") {
	case "content":
		g.set(100, "content", "one\n", "one\n", "one", "", "é\r\n", 7, 1.5, true, false, []any{1, "é"}, map[string]any{"a": nil}, `{"a":1}`)
		g.destination("one\n")
	case "file":
		content := g.content(2, plainLines...)
		g.Args["src"] = g.place("s", content, 20)
		g.destination(content)
		g.flags(50, "remote_src")
		g.set(3, "checksum", "da39a3ee5e6b4b0d3255bfef95601890afd80709", "")
	default:
		g.fill(g.Given, "s", true)
		g.Args["src"], g.Args["dest"] = at("s")+g.pick("", "/"), at("f")+g.pick("", "/")
		if g.chance(50) {
			g.fill(g.Given, g.pick("f", "f/s"), false)
		}
		g.flags(50, "remote_src")
		g.flags(15, "local_follow", "force")
		g.attributes(25)
		g.set(10, "mode", "preserve")
		g.set(15, "directory_mode", "0700", 0o750)
	}
}

func (g *generator) template() {
	g.Args["src"] = g.place("s", g.content(4, "one", "", "{{ word }}", "{{ number }}", "{{ things }}", "é", "  {% if number %}\nyes\n  {% endif %}", "{# note #}",
		"{% for t in things -%}\n{{ t }}\n{% endfor %}", "[[ word ]]", "<% if 0 %>no<% endif %>", "{{ none }}", `a\n{{ 'b\n' }}`, "{{ template_path | basename }}"), 10)
	g.destination("one\n")
	g.flags(20, "trim_blocks", "lstrip_blocks")
	g.set(18, "newline_sequence", "\r\n", `\r\n`, "\r", "\n", "x")
	g.set(10, "output_encoding", "utf-8", "latin-1", "utf-16", "ascii", "cp1252")
	if g.chance(10) {
		maps.Copy(g.Args, map[string]any{"variable_start_string": "[[", "variable_end_string": "]]", "block_start_string": "<%", "block_end_string": "%>"})
	}
}

func (g *generator) assemble() {
	if g.Args["src"] = at("s"); g.chance(92) {
		g.fill(g.Given, "s", true)
	} else {
		g.Args["src"] = g.place("s", "one\n", 60)
	}
	g.Args["dest"] = g.place("f", g.pick("one\n", "old\n", ""), 50)
	g.set(40, "delimiter", "--", "--\n", `\n`, `#\t#`, "", "é", 7)
	g.set(25, "regexp", `\.txt$`, "^b", "", "nothing", "(")
	g.set(45, "remote_src", false, false, "no", true)
	g.flags(30, "ignore_hidden")
	g.attributes(30)
	g.safeguards()
}

func (g *generator) unarchive() {
	format := g.pick("tar", "tgz", "zip")
	g.Members = tree{}
	g.fill(g.Members, "top", true)
	if g.chance(40) {
		g.Members["loose"] = g.fileNode("one\n")
	}
	g.Given["s."+format] = node{Kind: format}
	switch g.Args["src"], g.Args["dest"] = at("s."+format), at("f"); {
	case g.chance(10):
		g.Args["dest"] = g.place("f", "", 90)
	case g.chance(35):
		g.fill(g.Given, "f/top", false)
	default:
		g.Given["f"] = g.folderNode()
	}
	g.set(30, g.pick("include", "exclude"), []any{"top/a.txt"}, []any{"top/sub"}, []any{"loose", "top/b.conf"}, []any{"*.txt"}, "loose", []any{})
	if format != "zip" {
		g.set(20, "extra_opts", []any{"--strip-components=1"}, []any{"--strip-components", 1}, []any{"--transform", "s/^top/new/"}, "--no-same-owner")
	} else {
		g.set(10, "extra_opts", []any{"-j"})
	}
	g.set(8, "creates", at("f/top"), at("f"), at("nothing"))
	g.flags(70, "remote_src")
	g.flags(15, "list_files", "keep_newer")
	g.attributes(25)
}

func (g *generator) fetch() {
	g.Args["src"], g.Args["dest"] = g.place("s", g.content(2, plainLines...), 35), g.place("f", "", 70)+g.pick("", "/")
	g.Args["flat"] = true // or the host's name and the whole of src would be in the path
	g.flags(30, "fail_on_missing", "validate_checksum")
}

func (g *generator) tempFile() {
	if g.Args["path"] = at(""); g.chance(40) {
		g.Args["path"] = g.place("f", "", 90)
	}
	g.set(50, "state", "file", "directory")
	g.set(40, "prefix", "pre-", "*pre-")
	g.set(40, "suffix", ".txt", "", ".*", "-é")
}

var algorithms = []any{"md5", "sha1", "sha224", "sha256", "sha384", "sha512", "crc"}

func (g *generator) stat() {
	g.Args["path"] = g.place("f", g.content(2, plainLines...), 65) + g.pick("", "", "", "", "/")
	g.flags(40, "follow", "get_checksum", "get_mime", "get_attributes")
	g.set(30, "checksum_algorithm", algorithms...)
}

func (g *generator) slurp() {
	g.Args[g.pick("src", "path")] = g.place("f", g.content(3, plainLines...), 40)
}

func (g *generator) find() {
	g.fill(g.Given, "f", true)
	g.Given.add("f/lines", g.fileNode(g.content(4, plainLines...)))
	g.set(100, "paths", at("f"), at("f"), at("f"), at("f/"), []any{at("f/sub"), at("f")}, at("f/ln")+","+at("nothing"), at("f/lines"))
	if g.flags(25, "use_regex"); g.flag("use_regex", false) {
		g.set(80, "patterns", `.*\.txt$`, "a|b", "txt", []any{"^s", `\.h`}, "", "[ab]{1,2}")
		g.set(25, "excludes", "a", []any{".*conf"}, "")
	} else {
		g.set(40, "patterns", "*.txt", "*.txt,*.conf", []any{"?.*", "sub"}, "[!a]*", "*", "", []any{}, ".*", 7, "*é")
		g.set(25, "excludes", "a*", []any{"sub", "*.conf"}, "", []any{})
	}
	g.set(45, "file_type", "any", "any", "directory", "file", "link")
	g.set(22, "contains", "one", "thr", "e$", "^a=", ".*=1$", `o\nt`, "", 7, "n.=")
	g.set(15, "size", 4, "5", "-4", "1k", "-1K", "0", "4b", "big", 1.5)
	g.set(12, "age", "1d", "-1w", 3600, "0", "-90000w", "old")
	g.set(4, "age_stamp", "mtime", "ctime")
	g.set(15, "depth", 1, 2, "2", 0, -1)
	g.set(12, "mode", "0644", "644", "u=rw", "u=rw,go=r", "0111", 0o644, "o+w")
	g.set(5, "limit", 1, 2, "3", 0)
	g.set(4, "encoding", "utf-8", "latin-1")
	g.set(6, "checksum_algorithm", algorithms...)
	g.flags(60, "recurse")
	g.flags(18, "hidden", "follow", "get_checksum", "read_whole_file", "exact_mode")
}
