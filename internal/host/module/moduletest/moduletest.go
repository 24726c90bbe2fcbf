// Package moduletest is the conformance test that every module goes through.
//
// For each [Case] it shows that check mode touches nothing and predicts what the real run then does, that a second
// run does not act, that attributes which were not declared stay, and that a failure leaves everything as it was.
// With the flag -ansible it also shows that the real Ansible gives the same verdict, return values and files.
package moduletest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/wire"
)

// Case is one task, in a folder of its own. In its texts, $DIR stands for that folder.
type Case struct {
	Name string
	// Given is a shell script that prepares the folder, and Before the content of a file named f in it.
	Given, Before string
	// Task is a module's name, a colon, and its arguments in YAML. Relative paths start in the folder.
	Task     string
	Payloads []string
	Env      []string

	// OK says that the task finds nothing to change, and Fails is part of the message with which it fails.
	OK    bool
	Fails string
	// Why lists the reasons for the change, with "; " between them.
	Why string
	// Returns holds some of the return values, in YAML. Mappings inside it may be partial too.
	Returns string
	// After is the content of f afterwards, and Then a shell script that must succeed.
	After, Then string

	// Repeats marks a task that changes something every time.
	Repeats bool
	// Quiet names what a task that is OK does although that is no change, and QuietAgain what the second run does. Any
	// other such run must not act at all.
	Quiet, QuietAgain string
	// Unforeseen marks an outcome that only acting reveals, such as a failed validation.
	Unforeseen bool

	// Differs says why Ansible does something else on purpose, so that the case is not compared with it. Varies names
	// the return values that are not compared, with FILES for the folder's content.
	Differs, Varies string
}

// Conform runs each case as a parallel subtest.
func Conform(t *testing.T, modules module.Catalog, cases []Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.conform(t, modules)
		})
	}
}

func (c Case) conform(t *testing.T, modules module.Catalog) {
	dir := c.prepare(t)
	call := c.call(t, dir)
	run := func(check bool) *wire.Result {
		call.Check = check
		return modules.Run(t.Context(), call)
	}
	start := snapshot(t, dir)
	predicted := run(true)
	requireSame(t, "check mode touched the folder", start, snapshot(t, dir))
	requireActed(t, "check mode", "", predicted)

	result := run(false)
	end := snapshot(t, dir)
	c.expect(t, dir, result)
	if predicted.Skip == "" && !c.Unforeseen {
		requireSame(t, "check mode predicted another outcome", verdict(result), verdict(predicted))
	}
	if c.OK {
		requireActed(t, "a task that changed nothing", c.Quiet, result)
	}
	if c.OK && c.Quiet == "" || c.Fails != "" && !c.Repeats {
		requireSame(t, "a task that changed nothing touched the folder", start, end)
	}
	requireUndeclaredKept(t, call.Args, start, end)
	if *Ansible != "" && c.Differs == "" && c.Payloads == nil { // a payload is the controller's half of a task
		c.agree(t, dir, result.Values, start, end)
	}
	if c.Fails == "" && !c.Repeats {
		again := run(false)
		requireSame(t, "the second run", "changed=false failed=false []", verdict(again))
		requireActed(t, "the second run", c.QuietAgain, again)
		requireSame(t, "the second run touched the folder", end, snapshot(t, dir))
	}
}

func requireActed(t *testing.T, run, expected string, result *wire.Result) {
	t.Helper()
	if result.Acted && expected == "" {
		t.Errorf("%s acted", run)
	} else if !result.Acted && expected != "" {
		t.Errorf("%s did not act: %s", run, expected)
	}
}

func (c Case) prepare(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil && c.Before != "" {
		err = os.WriteFile(dir+"/f", []byte(c.Before), 0o640)
	}
	if err != nil {
		t.Fatal(err)
	}
	Sh(t, dir, c.Given)
	_ = unix.Lsetxattr(dir+"/f", marker, []byte("kept"), 0) // not every file system has them
	return dir
}

// marker is an extended attribute that no task declares.
const marker = "user.moduletest"

func (c Case) call(t *testing.T, dir string) *wire.Call {
	name, args, _ := strings.Cut(c.Task, ":")
	call := &wire.Call{Module: name, Args: YAML(t, strings.ReplaceAll(args, "$DIR", dir)), Dir: dir, Diff: true}
	for _, pair := range c.Env {
		call.Env = append(call.Env, strings.ReplaceAll(pair, "$DIR", dir))
	}
	for _, text := range c.Payloads {
		call.Payloads = append(call.Payloads, wire.TextPayload(text))
	}
	return call
}

func (c Case) expect(t *testing.T, dir string, result *wire.Result) {
	values := result.Values
	failed, changed := value.Truth(values.At("failed")), value.Truth(values.At("changed"))
	if failed != (c.Fails != "") || !strings.Contains(value.Str(values.At("msg")), c.Fails) || !failed && changed == c.OK {
		t.Fatalf("want ok=%v and failure %q, got %s", c.OK, c.Fails, value.Repr(values))
	}
	if c.Why != "" {
		requireSame(t, "why it changed", "["+c.Why+"]", why(result))
	}
	if want := YAML(t, strings.ReplaceAll(c.Returns, "$DIR", dir)); !holds(values, want) {
		t.Errorf("want %s among %s", value.Repr(want), value.Repr(values))
	}
	if c.After != "" {
		content, _ := os.ReadFile(dir + "/f")
		requireSame(t, "the content of f", c.After, string(content))
	}
	Sh(t, dir, c.Then)
}

func holds(have, want any) bool {
	switch want := want.(type) {
	case *value.Dict:
		have, ok := have.(*value.Dict)
		return ok && !slices.ContainsFunc(want.Entries(), func(e value.Entry) bool {
			item, found := have.Lookup(e.Key)
			return !found || !holds(item, e.Value)
		})
	case *value.List:
		return slices.EqualFunc(value.Items(have), want.Items, holds)
	}
	return value.Equal(have, want)
}

func verdict(r *wire.Result) string {
	return fmt.Sprintf("changed=%v failed=%v %s", value.Truth(r.Values.At("changed")), value.Truth(r.Values.At("failed")), why(r))
}

func why(r *wire.Result) string {
	reasons := make([]string, len(r.Changes))
	for i, c := range r.Changes {
		reasons[i] = c.String()
	}
	return "[" + strings.Join(reasons, "; ") + "]"
}

func requireSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// entry is all that is noted of one path.
type entry struct {
	Mode            fs.FileMode
	UID, GID        uint32
	Marked          bool
	Content         string
	Inode, Modified int64
}

// snapshot notes everything in a folder but git's own files, which even reading a repository may refresh.
func snapshot(t *testing.T, dir string) map[string]entry {
	entries := map[string]entry{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		var stat unix.Stat_t
		if err != nil && !errors.Is(err, fs.ErrPermission) { // a folder may be shut on purpose
			return err
		} else if unix.Lstat(path, &stat) != nil {
			return nil
		}
		if info.Name() == ".git" || info.Name() == ".svn" {
			if info.IsDir() {
				return filepath.SkipDir
			}
			return nil
		}
		if strings.HasPrefix(info.Name(), ".muster-") {
			t.Errorf("a temporary file was left: %s", path)
		}
		size, _ := unix.Lgetxattr(path, marker, nil)
		e := entry{Mode: info.Mode(), UID: stat.Uid, GID: stat.Gid, Marked: size > 0, Inode: int64(stat.Ino)}
		if e.Content, _ = os.Readlink(path); info.Mode().IsRegular() {
			content, _ := os.ReadFile(path) // a file may be unreadable on purpose
			e.Content, e.Modified = string(content), info.ModTime().UnixNano()
		}
		entries[strings.TrimPrefix(path, dir)] = e
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func requireUndeclaredKept(t *testing.T, args *value.Dict, start, end map[string]entry) {
	was, is := start["/f"], end["/f"]
	if was.Inode == 0 || is.Inode == 0 || !was.Mode.IsRegular() || !is.Mode.IsRegular() || args.At("state") == "hard" {
		return
	}
	declared := func(names ...string) bool { return slices.ContainsFunc(names, args.Has) }
	if was.Mode != is.Mode && !declared("mode", "permissions") || was.UID != is.UID && !declared("owner") ||
		was.GID != is.GID && !declared("group") || was.Marked != is.Marked {
		t.Errorf("an attribute that was not declared changed: %+v became %+v", was, is)
	}
}

// Sh runs a script in a folder, with that folder as $DIR. The test fails if any command does.
func Sh(t testing.TB, dir, script string) (stdout string) {
	t.Helper()
	if script == "" {
		return ""
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-exc", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DIR="+dir)
	var trace strings.Builder
	cmd.Stderr = &trace
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v:\n%s%s", err, &trace, out)
	}
	return string(out)
}

// YAML reads a mapping as plain data. Empty text is an empty mapping.
func YAML(t testing.TB, text string) *value.Dict {
	t.Helper()
	parsed, err := yaml.Parse([]byte(strings.TrimSpace(text)), yaml.Options{})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	d, _ := parsed.(*value.Dict)
	return d.Clone()
}
