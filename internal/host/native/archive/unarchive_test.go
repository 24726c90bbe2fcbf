package archive

import (
	"archive/tar"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/testbed"
)

func TestUnarchive(t *testing.T) {
	testbed.Need(t, "tar", "zip", "unzip", "xz", "zstd", "bzip2")
	const tree = `mkdir -p d s/sub s/empty; echo a >s/a; echo b >s/sub/b.log; ln -s a s/l; ln s/a s/h
		chmod 750 s/a; chmod 755 s s/sub s/empty; touch -d 2001-01-01 s/a; `
	const tarred, same = tree + "tar czf a s; ", "diff -r s d/s; test -L d/s/l; test $(stat -c %a.%Y s/a) = $(stat -c %a.%Y d/s/a)"
	const zipped = tree + "zip -qry a.zip s; mv a.zip a; "
	const onlyTar = "mkdir bin; ln -s $(which tar) $(which sleep) bin"
	unpack := func(args string) string { return "unarchive: {src: a, dest: d, remote_src: yes, " + args + "}" }
	moduletest.Conform(t, Modules(), moduletest.Varying("src extract_results", []moduletest.Case{
		{Name: "gzip", Given: tarred, Task: unpack(""), Then: same + "; test d/s/a -ef d/s/h", Returns: "handler: TgzArchive"},
		{Name: "relative dest", Given: tarred, Task: unpack(""), Returns: `warnings: ["dest 'd' is taken from the task's folder. Give an absolute path."]`},
		{Name: "xz", Given: tree + "tar cJf a ./s", Task: unpack(""), Then: same},
		{Name: "xz in several streams", Given: tree + "tar cf t s; (head -c 1500 t | xz; tail -c +1501 t | xz) >a", Task: unpack(""), Then: same},
		{Name: "xz with a filter for programs", Given: tree + "cp $(which sleep) s; tar c s | xz --x86 --lzma2 >a", Task: unpack(""), Then: same},
		{Name: "xz cut short", Given: tree + "tar cJf a s; truncate -s -9 a", Task: unpack(""), Fails: "not a whole tar or zip"},
		{Name: "no xz", Given: tree + "tar cJf a s; " + onlyTar, Env: []string{"PATH=$DIR/bin"}, Task: unpack(""), Then: same, Differs: "Ansible needs xz"},
		{Name: "zstd in several frames", Given: tree + "tar cf t s; (head -c 1500 t | zstd; tail -c +1501 t | zstd) >a", Task: unpack(""), Then: same},
		{Name: "zstd cut short", Given: tree + "tar c s | zstd >a; truncate -s -2 a", Task: unpack(""), Fails: "not a whole tar or zip"},
		{Name: "no zstd", Given: tree + "tar c s | zstd >a; " + onlyTar, Env: []string{"PATH=$DIR/bin"}, Task: unpack(""), Then: same, Differs: "Ansible needs zstd"},
		{Name: "bzip2", Given: tree + "tar cjf a s", Task: unpack(""), Then: same},
		{Name: "zip", Given: tree + "zip -qry a.zip s; mv a.zip a", Task: unpack(""), Then: same, Returns: "handler: ZipArchive"},
		{Name: "after tar itself", Given: tarred + "tar xf a -C d", Task: unpack(""), OK: true},
		{Name: "tampered", Given: tarred + "tar xf a -C d; echo c >d/s/sub/b.log", Task: unpack(""), Why: "s/sub/b.log: content", Then: same},
		{Name: "newer", Given: tarred + "tar xf a -C d; echo c >d/s/sub/b.log; touch -d tomorrow d/s/sub/b.log", Task: unpack("keep_newer: yes"), Repeats: true, Why: "s/sub/b.log: differs, and is kept", Then: "grep c d/s/sub/b.log"},
		{Name: "newer, with a mode", Given: tarred + "tar xf a -C d; echo c >d/s/a", Task: unpack("keep_newer: yes, mode: go-rx"), Repeats: true, Then: "grep c d/s/a; test $(stat -c %a d/s/a) = 700"},
		{Name: "newer than a zip", Given: tree + "zip -q z s/a; mv z.zip a; unzip a -d d; echo c >d/s/a", Task: unpack("keep_newer: yes"), OK: true},
		{Name: "old files skipped", Given: tarred + "tar xf a -C d; echo c >d/s/sub/b.log", Task: unpack("extra_opts: [--skip-old-files]"), Repeats: true, Then: "grep c d/s/sub/b.log"},
		{Name: "no unzip", Given: tree + "zip -q z s/a; mv z.zip a; " + onlyTar, Env: []string{"PATH=$DIR/bin"}, Task: unpack(""), Fails: "Unable to find required 'unzip'"},
		{Name: "mode", Given: tarred, Task: unpack("mode: go-rx"), Then: "test $(stat -c %a d/s/sub) = 700"},
		{Name: "strip", Given: tarred, Task: unpack("extra_opts: [--strip-components=1]"), Then: "diff -r s d"},
		{Name: "transform", Given: tarred, Task: unpack(`extra_opts: [--transform, 's/^\(s\)/t\1/']`), Then: "diff -r s d/ts"},
		{Name: "listed as stripped", Given: tree + "tar czf a --no-recursion s s/sub s/sub/b.log", Task: unpack("extra_opts: [--strip-components=1], list_files: yes"), Returns: "files: ['', sub/, sub/b.log]"},
		{Name: "listed as transformed", Given: tree + "tar czf a ./s/sub", Task: unpack("extra_opts: ['--transform=s/sub/x/'], list_files: yes"), Returns: "files: [./s/x/, ./s/x/b.log]"},
		{Name: "a link's target is transformed", Given: tarred, Task: unpack("extra_opts: ['--transform=s/a$/z/']"), Then: "test $(readlink d/s/l) = z; test -f d/s/z"},
		{Name: "a link's target is spared", Given: tarred, Task: unpack("extra_opts: ['--transform=s,^,top/,S']"), Then: "diff -r s d/top/s; test $(readlink d/top/s/l) = a"},
		{Name: "unanchored", Given: tarred, Task: unpack("extra_opts: [--no-anchored, b.log]"), Then: "test -f d/s/sub/b.log; test ! -e d/s/a"},
		{Name: "added file", Given: tarred, Task: unpack("extra_opts: [--add-file, s/sub/b.log]"), Then: "test -f d/s/sub/b.log; test ! -e d/s/a"},
		{Name: "one top level", Given: tree + "tar czf a --hard-dereference s", Task: unpack("extra_opts: [--one-top-level=top]"), Then: "diff -r s d/top/s"},
		{Name: "one top level already", Given: tarred, Task: unpack("extra_opts: [--one-top-level=s]"), Then: same},
		{Name: "a top level outside", Given: tarred, Task: unpack("extra_opts: [--one-top-level=../x]"), Fails: "a folder in dest", Differs: "tar writes outside dest"},
		{Name: "exclude", Given: tarred, Task: unpack("exclude: ['*.log']"), Then: "test -d d/s/sub; test ! -e d/s/sub/b.log"},
		{Name: "include", Given: tarred, Task: unpack("include: [s/sub], list_files: yes"), Then: "test ! -e d/s/a", Returns: "files: [s/sub/, s/sub/b.log]"},
		{Name: "creates", Given: tarred, Task: unpack("creates: d"), OK: true, Returns: "skipped: true"},
		{Name: "an option for tar itself", Given: tarred, Task: unpack("extra_opts: [--anchored, --exclude=a], mode: go-rx"), Then: "test $(stat -c %a d/s/a) = 700", Returns: "extract_results: {rc: 0}"},
		{Name: "a transform for tar itself", Given: tarred, Task: unpack(`extra_opts: ['--transform=s/[[:punct:]]log/X/;s/SUB/t/i'], list_files: yes`), Then: "test -f d/s/t/bX"},
		{Name: "an option that tar lacks", Given: tarred, Task: unpack("extra_opts: [--no-such-option]"), Fails: "no-such-option"},
		{Name: "tar itself and a link that leads out", Given: "mkdir d o; ln -s ../o l; tar cf a l", Task: unpack("extra_opts: [--numeric-owner], mode: '0700'"), Then: "test -L d/l; test $(stat -c %a o) != 700", Differs: "Ansible fails on the link"},
		{Name: "a pipe", Given: "mkdir d; mkfifo p; tar cf a p; rm p", Task: unpack(""), Then: "test -p d/p"},
		{Name: "an option for unzip itself", Given: zipped, Task: unpack("extra_opts: [-qq], mode: go-rx"), Then: "test $(stat -c %a d/s/a) = 700"},
		{Name: "a zip's exclude is a whole name", Given: zipped, Task: unpack("exclude: [a, s/sub, 's/e*']"), Then: "test -f d/s/a; test -f d/s/sub/b.log; test ! -e d/s/empty"},
		{Name: "a zip's include is a whole name", Given: zipped, Task: unpack("include: [s/sub]"), Fails: "Not found in archive"},
		{Name: "what unzip would say", Given: zipped, Task: unpack("include: [s/a]"), Returns: `extract_results: {out: "Archive:  $DIR/a\n extracting: $DIR/d/s/a  \n"}`},
		{Name: "bzip2 by its letter", Given: tree + "tar cjf a s", Task: unpack("extra_opts: [-j]"), Then: same},
		{Name: "a folder is left", Given: tarred + "mkdir -m 700 d/s", Task: unpack("extra_opts: [--no-overwrite-dir]"), Then: "test $(stat -c %a d/s) = 700"},
		{Name: "dest for what is stripped", Given: tarred, Task: unpack("extra_opts: [--strip-components=1], mode: go-rx"), Then: "test $(stat -c %a d) = 700"},
		{Name: "cut short", Given: tarred + "truncate -s -9 a", Task: unpack(""), Fails: "not a whole tar or zip"},
		{Name: "not an archive", Given: "mkdir d; echo a >a", Task: unpack(""), Fails: "Failed to find handler"},
	}))
}

func TestNothingIsWrittenOutsideDest(t *testing.T) {
	crafted := func(name, given, fails string, headers ...tar.Header) moduletest.Case {
		var packed strings.Builder
		w := tar.NewWriter(&packed)
		for _, header := range headers {
			if err := w.WriteHeader(&header); err != nil {
				t.Fatal(err)
			}
		}
		w.Close()
		return moduletest.Case{Name: name, Before: "mine", After: "mine", Given: "mkdir d; " + given, Task: "unarchive: {src: a, dest: d}", Payloads: []string{packed.String()}, Fails: fails}
	}
	file := func(name string) tar.Header { return tar.Header{Name: name, Mode: 0o644} }
	link := func(kind byte, target string) tar.Header {
		return tar.Header{Name: "l", Typeflag: kind, Linkname: target, Mode: 0o644}
	}
	hard := crafted("a hard link through a link", "ln -s .. d/up", "escapes", link(tar.TypeLink, "up/f"))
	hard.Unforeseen = true
	moduletest.Conform(t, Modules(), []moduletest.Case{
		crafted("by name", "", "leads out of dest", file("ok"), file("x/../../f")),
		crafted("through its own link", "", "Refusing to unpack l/f through l", link(tar.TypeSymlink, ".."), file("l/f")),
		crafted("through a link in dest", "ln -s .. d/l", "a link in dest leads", file("l/f")),
		crafted("a hard link", "", "leads out of dest", link(tar.TypeLink, "../f")),
		crafted("over a link", "ln -s ../f d/l", "", file("l")),
		crafted("an absolute name", "", "", file("/f")),
		hard,
	})
}
