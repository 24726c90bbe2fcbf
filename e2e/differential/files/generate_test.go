package files

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/muster/muster/e2e/differential"
)

// generator builds one call. Every path that it names, and every link that it makes, stays inside the call's folder.
type generator struct {
	call
	random *rand.Rand
}

var generators = []struct {
	module string
	weight int
	build  func(*generator)
}{
	{"lineinfile", 7, (*generator).lineInFile}, {"blockinfile", 5, (*generator).blockInFile}, {"replace", 4, (*generator).replace},
	{"ini_file", 6, (*generator).iniFile}, {"known_hosts", 2, (*generator).knownHosts}, {"authorized_key", 2, (*generator).authorizedKey},
	{"file", 8, (*generator).file}, {"copy", 6, (*generator).copy}, {"template", 2, (*generator).template}, {"assemble", 2, (*generator).assemble},
	{"unarchive", 2, (*generator).unarchive}, {"fetch", 1, (*generator).fetch}, {"tempfile", 1, (*generator).tempFile},
	{"stat", 1, (*generator).stat}, {"slurp", 1, (*generator).slurp}, {"find", 4, (*generator).find},
}

func generate(seed uint64, random *rand.Rand) call {
	var lots []int
	for i, entry := range generators {
		if *only == "" || slices.Contains(strings.Split(*only, ","), entry.module) {
			lots = append(lots, slices.Repeat([]int{i}, entry.weight)...)
		}
	}
	entry := generators[differential.Pick(random, lots...)]
	g := &generator{call{Module: entry.module, Args: map[string]any{}, Given: tree{}, seed: seed}, random}
	g.Check = g.chance(15)
	entry.build(g)
	// A null is what a variable that is declared and left empty gives. Without a prefix, all of a temporary name is random.
	if name := g.pick(slices.Sorted(maps.Keys(g.Args))...); g.chance(6) && name != "prefix" && !strings.HasPrefix(g.text(name), dirMark) {
		g.Args[name] = nil
	}
	return g.call
}

func (g *generator) chance(percent int) bool { return g.random.IntN(100) < percent }

func (g *generator) pick(choices ...string) string {
	if len(choices) == 0 {
		return ""
	}
	return differential.Pick(g.random, choices...)
}

// set gives an argument one of some values, in a share of the calls.
func (g *generator) set(percent int, name string, choices ...any) {
	if g.chance(percent) {
		g.Args[name] = differential.Pick(g.random, choices...)
	}
}

// flags sets each boolean argument in a share of the calls, now and then in another spelling.
func (g *generator) flags(percent int, names ...string) {
	for _, name := range names {
		if g.chance(85) {
			g.set(percent, name, true, true, false)
		} else {
			g.set(percent, name, "yes", "no", "True", "off", 1, 0, "1")
		}
	}
}

// likelier raises a share where f is not a plain file, since that is where parameters meet in unusual ways.
func (g *generator) likelier(percent int) int {
	if g.Given["f"].Kind != file {
		return percent + 25
	}
	return percent
}

// at returns the argument that names a path of the tree.
func at(path string) string { return dirMark + "/" + path }

func (g *generator) fileNode(content string) node {
	return node{Kind: file, Data: content, Mode: differential.Pick[uint32](g.random, 0o644, 0o644, 0o644, 0o600, 0o640, 0o755, 0o444, 0o4755, 0o666)}
}

func (g *generator) folderNode() node {
	return node{Kind: folder, Mode: differential.Pick[uint32](g.random, 0o755, 0o755, 0o700, 0o750, 0o2775, 0o1777)}
}

// place puts a file with some content at a name, or in a share of the calls something else. It returns its path.
func (g *generator) place(name, content string, odd int) string {
	other := name + "2"
	if !g.chance(odd) {
		g.Given.add(name, g.fileNode(content))
		return at(name)
	}
	switch g.pick("missing", "missing", "missing", "deep", "folder", "full", "link", "link", "absolute", "dangling", "to folder", "hard", "below") {
	case "deep":
		return at(name + "/new/" + name)
	case "folder":
		g.Given.add(name, g.folderNode())
	case "full":
		g.Given.add(name+"/inner", g.fileNode(content))
	case "link":
		g.Given[name], g.Given[other] = node{Kind: link, Data: other}, g.fileNode(content)
	case "absolute":
		g.Given[name], g.Given[other] = node{Kind: link, Data: at(other)}, g.fileNode(content)
	case "dangling":
		g.Given[name] = node{Kind: link, Data: other}
	case "to folder":
		g.Given[name], g.Given[other] = node{Kind: link, Data: other}, g.folderNode()
	case "hard":
		g.Given[name], g.Given[other] = g.fileNode(content), node{Kind: hard, Data: name}
	case "below":
		g.Given[name] = g.fileNode(content)
		return at(name + "/below")
	}
	return at(name)
}

// fill puts some files, folders and links in a folder of a tree.
func (g *generator) fill(t tree, dir string, links bool) {
	t.add(dir, g.folderNode())
	for _, name := range []string{"a.txt", "b.conf", ".hidden", "sub/c.txt", "sub/deep/d é"} {
		if g.chance(45) {
			t.add(dir+"/"+name, g.fileNode(g.pick("one\n", "one\n", "two\nthree", "")))
		}
	}
	if g.chance(20) {
		t.add(dir+"/empty", g.folderNode())
	}
	if target := g.pick("a.txt", "sub", "nowhere"); links && g.chance(30) {
		t.add(dir+"/ln", node{Kind: link, Data: target})
	}
}

var modes = []any{"0644", "0600", "644", "0755", "2750", "1777", 0o640, 0o755, 755, "u+x", "go-r", "u=rw,g=r,o=", "u=rwX,go=rX", "a+X", "g=u", "+x", "o+t", "g+s", "0o700"}

var badModes = []any{"u+q", "0999", "", 1.5, true, 0o200000}

// attributes adds the arguments that every module which manages a file has.
func (g *generator) attributes(percent int) {
	g.set(percent, "mode", modes...)
	g.set(percent/12, "mode", badModes...)
	g.set(percent/4, "owner", userMark, userMark, 4321, "4321", "no-such-user")
	g.set(percent/4, "group", groupMark, groupMark, 4321, "no-such-group")
	g.flags(3, "unsafe_writes")
}

func (g *generator) safeguards() {
	g.flags(g.likelier(12), "backup")
	g.set(6, "validate", "test -f %s", "test -f %s", "grep -q a %s", "false %s", "true", "")
}

// content returns some lines as a file, as one editor or another would save them.
func (g *generator) content(most int, lines ...string) string {
	var text string
	ends := differential.Pick(g.random, append(slices.Repeat([][]string{{"\n"}}, 14), []string{"\r\n"}, []string{"\n", "\r\n"})...)
	for range g.random.IntN(most + 1) {
		text += g.pick(lines...) + g.pick(ends...)
	}
	switch n := g.random.IntN(100); {
	case n < 10:
		return strings.TrimRight(text, "\r\n")
	case n < 13:
		return byteOrderMark + text
	case n < 15:
		return "# caf" + notUTF8 + "\n" + text
	}
	return text
}

const byteOrderMark, notUTF8 = "\ufeff", "\xe9"
