package lookup

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addFiles(l jinja.Library) {
	each(l, "file", "lstrip=False, rstrip=True, ", func(c jinja.Call, term string) []any {
		text := read(c, term)
		if flag(c.Args[0]) {
			text = strings.TrimLeftFunc(text, unicode.IsSpace)
		}
		if flag(c.Args[1]) {
			text = strings.TrimRightFunc(text, unicode.IsSpace)
		}
		return []any{text}
	})
	each(l, "unvault", "", func(c jinja.Call, term string) []any { return []any{read(c, term)} })
	each(l, "password", "", password)
	l.Add("csvfile(*terms, **options)", 0, csvFile)
	each(l, "ini", "", iniFile)
	each(l, "url", "", fetch)
	each(l, "fileglob", "", fileGlob)
	each(l, "pipe", "", func(c jinja.Call, term string) []any {
		return []any{strings.TrimRightFunc(output(c, "pipe", term), unicode.IsSpace)}
	})
	each(l, "lines", "", func(c jinja.Call, term string) []any { return texts(jinja.SplitLines(output(c, "lines", term), false)) })
	l.Add("first_found(*terms, files=(), paths=(), skip=False, **ignored)", 0, firstFound)
}

// read returns the content of a file on the search path, decrypted if need be.
func read(c jinja.Call, name string) string {
	path, err := plugin.Find(c.State, "files", name)
	if err != nil {
		jinja.Failf("Unable to access the file '%s': File not found. %w", name, err)
	}
	text, _, err := plugin.ReadFile(c.State, path)
	if err != nil {
		jinja.Failf("Unable to access the file '%s': %s", name, err.Error())
	}
	return text
}

func fileGlob(c jinja.Call, term string) []any {
	dir, pattern := filepath.Split(term)
	var dirs []string
	if dir == "" {
		for _, base := range plugin.SearchPath(c.State) {
			dirs = append(dirs, filepath.Join(base, "files"), base)
		}
	} else if found, err := plugin.Find(c.State, "files", dir); err == nil {
		dirs = []string{found}
	} else {
		plugin.Warnf(c.State, "Unable to find '%s' in expected paths (use -vvvvv to see paths)", filepath.Clean(dir))
	}
	for _, dir := range dirs {
		if found := plugin.GlobFiles(c.State, filepath.Join(dir, pattern)); len(found) > 0 {
			return texts(found)
		}
	}
	return nil
}

// output runs a command line in the playbook's folder.
func output(c jinja.Call, name, command string) string {
	plugin.Varies(c.State, "a command, through the lookup "+name, true)
	jinja.Check(plugin.Of(c.State).Config.CheckExpansion(command))
	defer plugin.Of(c.State).Acting()()
	cmd := exec.CommandContext(plugin.Of(c.State).Context, "/bin/sh", "-c", command)
	cmd.Env = append(os.Environ(), plugin.Pairs(plugin.Exports(c.Vars()))...)
	var stdout bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = plugin.BaseDir(c.State), &stdout, os.Stderr, 5*time.Second
	// At a terminal the command stays in the foreground, where it can ask for a passphrase and Ctrl-C reaches all its
	// children. Elsewhere it gets a group of its own, so that cancelling ends them too.
	if tty, err := os.Open("/dev/tty"); err == nil {
		tty.Close()
	} else {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		jinja.Failf("lookup_plugin.%s(%s) returned %d", name, command, exit.ExitCode())
	} else if !errors.Is(err, exec.ErrWaitDelay) {
		jinja.Check(err)
	}
	return stdout.String()
}

// search gathers the candidates of first_found. Whatever is omitted among them is passed over.
type search struct {
	*jinja.State
	candidates []string
	skip       bool
}

// split reads a string or nested lists of strings, and cuts each at some separators.
func (s *search) split(v any, separators string) (parts []string) {
	switch v = s.Force(v); {
	case v == nil || v == value.Omit:
	case plugin.IsList(v):
		for _, item := range value.Items(v) {
			parts = append(parts, s.split(item, separators)...)
		}
	default:
		return strings.FieldsFunc(s.Str(v), func(r rune) bool { return strings.ContainsRune(separators, r) })
	}
	return parts
}

func (s *search) add(files, paths any) {
	dirs := s.split(paths, ",:;")
	if len(dirs) == 0 {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		for _, file := range s.split(files, ",;") {
			if !filepath.IsAbs(file) && dir != "" {
				file = dir + "/" + file
			}
			s.candidates = append(s.candidates, file)
		}
	}
}

func (s *search) term(term, paths any) {
	switch term = s.Force(term); {
	case term == value.Omit:
	case plugin.IsDict(term):
		d := s.Dict(term)
		s.add(d.At("files"), d.At("paths"))
		s.skip = flag(s.Plain(d.At("skip")))
	case plugin.IsList(term):
		for _, item := range value.Items(term) {
			s.term(item, paths)
		}
	case jinja.TypeName(term) == "str":
		s.add(term, paths)
	default:
		jinja.Failf("Invalid term supplied. A string, dict or list is required, not '%s'.", jinja.TypeName(term))
	}
}

func firstFound(c jinja.Call) any {
	s := search{State: c.State, skip: flag(jinja.Need(c.Args[2]))}
	if s.term(value.Tuple(c.Rest), jinja.Need(c.Args[1])); len(c.Rest) == 0 {
		s.add(jinja.Need(c.Args[0]), c.Args[1])
	}
	subdir, action := "files", collection.Short(plugin.Of(c.State).Action)
	if strings.Contains(action, "template") {
		subdir = "templates"
	} else if strings.Contains(action, "var") {
		subdir = "vars"
	}
	for _, name := range s.candidates {
		if path, err := plugin.Find(c.State, subdir, name); err == nil {
			return jinja.NewList([]any{path})
		}
	}
	if !s.skip {
		jinja.Failf("No file was found when using first_found.")
	}
	return jinja.NewList(nil)
}

// readTable returns a file of settings as text with line feeds. A byte-order mark overrules the option encoding.
func readTable(c jinja.Call, options *value.Dict) string {
	name := c.Str(options.At("file"))
	if _, err := plugin.Find(c.State, "files", name); err != nil {
		jinja.Failf("No such file or directory: %w", err)
	}
	encoding := c.Str(options.At("encoding"))
	text, _, err := transform.String(textunicode.BOMOverride(jinja.Codec(encoding).NewDecoder()), read(c, name))
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		jinja.Failf("%s is not text in %s. Save it so, or name its encoding with the option encoding.", name, encoding)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}
