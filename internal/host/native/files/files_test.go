package files

import (
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/wire"
)

func modeIs(path, mode string) string { return `test "$(stat -c %a ` + path + `)" = ` + mode + "\n" }

func TestFile(t *testing.T) {
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "mode", Before: "a", Task: "file: {path: f, mode: 'u+x,g='}", Why: "mode 0640 → 0700",
			Returns: "{path: f, mode: '0700', state: file, size: 1, diff: {before: {path: f, mode: '0640'}, after: {mode: '0700'}}}"},
		{Name: "missing", Task: "file: {path: f}", Fails: "file (f) is absent, cannot continue"},
		{Name: "unknown owner", Before: "a", Task: "file: {path: f, mode: '0600', owner: no-such-user}", Fails: "failed to look up user", Unforeseen: true},
		{Name: "empty owner", Before: "a", Task: "file: {path: f, owner: ''}", Fails: "failed to look up user", Unforeseen: true},
		{Name: "empty owner of what goes", Before: "a", Task: "file: {path: f, owner: '', state: absent}", Why: "removed"},
		{Name: "folders", Task: "file: {path: a/b/, state: directory, mode: '0710'}", Why: "created", Then: modeIs("a", "710") + modeIs("a/b", "710")},
		{Name: "folder over a file", Before: "a", Task: "file: {path: f, state: directory}", Fails: "already exists as a file"},
		{Name: "bad mode makes no folder", Task: "file: {path: d, state: directory, mode: q}", Fails: "octal or symbolic"},
		{Name: "expanded", Env: []string{"HOME=$DIR", "SUB=s"}, Task: "file: {path: '~/${SUB}', state: directory}", Then: "test -d s"},
		{Name: "recurse", Before: "a", Given: "mkdir -p d/e; touch d/e/x; ln -s ../f d/l", Task: "file: {path: d, recurse: yes, follow: no, mode: 'u=rwX,go='}",
			Then: modeIs("d/e", "700") + modeIs("d/e/x", "600") + modeIs("f", "640")},
		{Name: "recurse through a loop", Given: "mkdir d; ln -s ../d d/l", Task: "file: {path: d, recurse: yes, mode: '0700'}", Then: modeIs("d", "700")},
		{Name: "recurse into a shut folder", Given: "mkdir -p d/e; touch d/e/x; chmod 0 d/e/x d/e", Task: "file: {path: d, recurse: yes, mode: u+rwx}",
			Unforeseen: true, Then: modeIs("d/e/x", "700")},
		{Name: "remove", Before: "a", Given: "mkdir -p d/e; ln -s ../f d/l", Task: "file: {path: d, state: absent}", Why: "removed", After: "a", Then: "test ! -e d",
			Returns: "diff: {before: {path_content: {directories: [d/e], files: [d/l]}}}"},
		{Name: "remove a link with a slash", Given: "mkdir d; touch d/x; ln -s d l", Task: "file: {path: l/, state: absent}", Fails: "Refusing", Unforeseen: true},
		{Name: "touch", Task: "file: {path: f, state: touch, mode: '0600'}", Repeats: true, Then: modeIs("f", "600")},
		{Name: "touch, preserving", Before: "a", Task: "file: {path: f, state: touch, access_time: preserve, modification_time: preserve}", OK: true},
		{Name: "time", Before: "a", Task: "file: {path: f, modification_time: '200102030405.6'}", Then: `test "$(date -r f +%F,%T)" = 2001-02-03,04:05:06`},
		{Name: "time among words", Before: "a", Task: "file: {path: f, modification_time: '3 feb 2001, 1 of 2: 4pm', modification_time_format: '%d %b %Y, 1 of 2: %I%p'}",
			Then: `test "$(date -r f +%F,%T)" = 2001-02-03,16:00:00`},
		{Name: "null state", Before: "a", Task: "file: {path: f, state: null}", Fails: "must be one of"},
		{Name: "bad time", Before: "a", Task: "file: {path: f, mode: '0600', access_time: x}", Fails: "does not match format"},
		{Name: "link", Before: "a", Task: "file: {path: l, src: f, state: link, mode: '0600'}", Why: "created; mode 0640 → 0600", Returns: "{dest: l, src: f, state: link}"},
		{Name: "relink", Before: "a", Given: "ln -s x l", Task: "file: {path: l, src: f, state: link}", Why: "src x → f"},
		{Name: "link to nothing", Task: "file: {path: l, src: f, state: link}", Fails: "src file does not exist"},
		{Name: "forced link", Before: "a", Task: "file: {path: f, src: x, state: link, force: yes}", Why: "state file → link"},
		{Name: "link over a full folder", Given: "mkdir -p d/e", Task: "file: {path: d, src: /, state: link, force: yes}", Fails: "is not empty"},
		{Name: "hard link", Before: "a", Task: "file: {path: h, src: f, state: hard}", Then: "test h -ef f"},
		{Name: "hard link over a file", Before: "a", Given: "touch h", Task: "file: {path: h, src: f, state: hard}", Fails: "file exists at destination"},
	})
}

func TestCopy(t *testing.T) {
	text := []string{"new"}
	const tree = "mkdir -p s/e s/d; echo 1 >s/d/x; chmod 750 s/d/x; ln -s d/x s/l"
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "create", Task: "copy: {dest: f, mode: '4750'}", Payloads: text, After: "new", Why: "created",
			Returns: "{mode: '04750', size: 3, checksum: c2a6b03f190dfb2b4aa91f8af8d477a9bc3401dc, md5sum: 22af645d1859cb5ca6da0c484f1f37ea}"},
		{Name: "replace", Before: "old", Task: "copy: {dest: f}", Payloads: text, After: "new", Why: "content", Returns: "diff: [{before: old, after: new}]"},
		{Name: "binary", Before: "\x00", Task: "copy: {dest: f}", Payloads: text, Returns: "diff: [{dst_binary: 1}]"},
		{Name: "no force", Before: "old", Task: "copy: {dest: f, force: no, mode: '0600'}", Payloads: text, OK: true},
		{Name: "over a link", Before: "old", Given: "ln -s f l", Task: "copy: {dest: l}", Payloads: text, After: "old", Then: "test ! -L l"},
		{Name: "through a link", Before: "old", Given: "ln -s f l", Task: "copy: {dest: l, follow: yes}", Payloads: text, After: "new", Then: "test -L l"},
		{Name: "over a link to nothing", Given: "ln -s x f", Task: "copy: {dest: f, follow: yes}", Payloads: text, After: "new", Then: "test ! -e x"},
		{Name: "into new folders", Task: "copy: {src: /x/name, dest: a/b/, directory_mode: '0700'}", Payloads: text, Then: modeIs("a", "700") + "test -f a/b/name"},
		{Name: "missing folder", Task: "copy: {dest: a/f}", Payloads: text, Fails: "Destination directory a does not exist", Unforeseen: true},
		{Name: "over a pipe", Given: "mkfifo p", Task: "copy: {dest: p}", Payloads: text, Fails: "not a regular file"},
		{Name: "wrong checksum", Before: "old", Task: "copy: {dest: f, checksum: abc}", Payloads: text, Fails: "expected checksum"},
		{Name: "invalid", Before: "old", Task: "copy: {dest: f, validate: 'false %s'}", Payloads: text, Fails: "failed to validate", Unforeseen: true},
		{Name: "tree", Task: "copy: {dest: t, mode: preserve, directory_mode: '0711', _tree: [{path: d, kind: directory}, {path: d/x, kind: file, perm: 0604}, {path: l, kind: link, target: d}]}",
			Payloads: text, Then: modeIs("t/l/x", "604") + modeIs("t/d", "711")},
		{Name: "remote file spared", Before: "a", Given: "touch g", Task: "copy: {src: f, dest: ./g, remote_src: yes, force: no}", OK: true, Returns: "{msg: file already exists, size: 0}"},
		{Name: "remote file", Before: "a", Task: "copy: {src: f, dest: ./g, remote_src: yes, mode: preserve}", Then: "cmp f g\n" + modeIs("g", "640")},
		{Name: "remote tree", Given: tree, Task: "copy: {src: s, dest: ./t, remote_src: yes}", Then: "diff -r s t/s; test -L t/s/l\n" + modeIs("t/s/d/x", "750")},
		{Name: "remote tree's content", Given: tree, Task: "copy: {src: s/, dest: ./t, remote_src: yes, local_follow: yes}", Then: "diff -r s t; test ! -L t/l"},
		{
			Name: "remote tree into a folder", Given: tree + "\nmkdir -m 755 t", Task: "copy: {src: s, dest: ./t, remote_src: yes, mode: '0700'}",
			Then: modeIs("t", "755") + "\n" + modeIs("t/s", "700"), Returns: "{dest: ./t/s, mode: '0700'}",
		},
		{Name: "remote tree without force", Given: tree + "\nmkdir t", Task: "copy: {src: s/, dest: ./t, remote_src: yes, force: no}", OK: true, Varies: "dest msg"},
		{Name: "empty mode", Before: "a", Task: "copy: {src: f, dest: ./g, remote_src: yes, mode: '', directory_mode: ''}", Then: "cmp f g"},
		{Name: "remote nothing", Task: "copy: {src: s, dest: ./t, remote_src: yes}", Fails: "Source s not found"},
	})
}

func TestCopyLeavesTheFoldersOnTheWay(t *testing.T) {
	dir := t.TempDir()
	moduletest.Sh(t, dir, "mkdir -p t/etc t/empty")
	args := moduletest.YAML(t, "{dest: t, owner: '54321', _tree: [{path: etc, kind: directory}, {path: etc/x, kind: file}, {path: empty, kind: directory}]}")
	result := Modules().Run(t.Context(), &wire.Call{Module: "copy", Args: args, Dir: dir, Check: true, Payloads: []wire.Payload{wire.TextPayload("x")}})
	if c := result.Changes; len(c) != 2 || c[0].What != "t/etc/x: created" || c[1].What != "t/empty: owner" {
		t.Errorf("got %v", c)
	}
}

func TestQueries(t *testing.T) {
	const tree = "mkdir -p d/e; echo hello >d/a.txt; echo x >d/.h; head -c 2048 /dev/zero >d/e/b.log; ln -s .. d/e/up; touch -d 2001-01-01 d/a.txt; chmod 600 d/a.txt"
	find := func(name, args, returns string) moduletest.Case {
		return moduletest.Case{Name: name, Given: tree, Task: "find: {paths: d, " + args + "}", Returns: returns, OK: true, Varies: "files"}
	}
	unlike := func(c moduletest.Case, why string) moduletest.Case {
		c.Differs = why
		return c
	}
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "stat", Before: "a", Task: "stat: {path: f, checksum_algorithm: md5}", OK: true, Varies: "stat",
			Returns: "stat: {exists: true, isreg: true, mode: '0640', rgrp: true, wgrp: false, size: 1, checksum: 0cc175b9c0f1b6a831c399e269772661}"},
		{Name: "stat a link", Given: "ln -s x l", Task: "stat: {path: l}", OK: true, Varies: "stat", Returns: "stat: {islnk: true, lnk_target: x, lnk_source: $DIR/x}"},
		{Name: "stat nothing", Task: "stat: {path: f/x}", OK: true, Returns: "stat: {exists: false}"},
		{Name: "stat through a file", Before: "a", Task: "stat: {path: f/x}", Fails: "Not a directory"},
		{Name: "slurp", Before: "\xff", Task: "slurp: {src: f}", OK: true, Returns: "{content: /w==, encoding: base64}"},
		{Name: "fetch says what is in the way", Given: "ln -s l l", Task: "fetch: {src: l/f, dest: d}", Fails: "Too many levels of symbolic links, not transferring"},
		{Name: "slurp a folder", Task: "slurp: {src: .}", Fails: "Source is a directory"},
		find("top level", "", "{files: [{path: d/a.txt}], examined: 3}"),
		find("an empty pattern", "patterns: ''", "matched: 0"),
		find("hidden", "hidden: yes", "matched: 2"),
		unlike(find("a loop of links", "recurse: yes, follow: yes", "matched: 2"), "Ansible goes round it until the kernel refuses"),
		find("depth", "recurse: yes, depth: 1", "matched: 1"),
		find("size", "recurse: yes, size: 1k", "files: [{path: d/e/b.log}]"),
		find("age", "recurse: yes, age: -1d", "files: [{path: d/e/b.log}]"),
		find("regex", `recurse: yes, use_regex: yes, patterns: '.*\.', excludes: b`, "files: [{path: d/a.txt}]"),
		find("contains", "recurse: yes, contains: hel+o$", "files: [{path: d/a.txt}]"),
		find("mode", "recurse: yes, mode: u=rw", "files: [{path: d/a.txt}]"),
		find("links", "recurse: yes, file_type: link", "files: [{path: d/e/up}]"),
		unlike(find("limit", "recurse: yes, limit: 1", "{matched: 1, msg: Limit of matches reached}"), "Ansible goes in the folder's order"),
		{Name: "bad age", Task: "find: {paths: ., age: 1x}", Fails: "failed to process age"},
	})
}
