package packages

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

var (
	quietFlag = regexp.MustCompile(`^(--quiet|-q+)$`)
	yesFlag   = regexp.MustCompile(`^(--y|-[qv]*y)`)
)

// rehearse returns the command that makes pip say what it would do, and whether to run it. It fetches all that an
// installation does, so a real run does without where it is plain that pip will install something.
func (d distributions) rehearse(task *module.Task) (process.Cmd, bool) {
	args := slices.DeleteFunc(slices.Clone(d.shown), quietFlag.MatchString)
	if d.State == "absent" {
		return d.command(d.program, slices.DeleteFunc(args, yesFlag.MatchString)).WithEnv("PIP_YES=0").WithStdin(strings.Repeat("n\n", 10000)), true
	}
	words := d.withRequirements(task.Host, d.args, d.Dir, 10)
	due := d.fresh || d.State == "forcereinstall" || slices.ContainsFunc(words, isSource) || d.plainlyDue(task.Host)
	inPlace := slices.ContainsFunc(words, func(word string) bool { return d.buildsInPlace(task.Host, word) })
	return d.command(d.program, args, []string{"--dry-run"}).WithEnv(d.hidden...), !inPlace && (!due || task.CheckMode())
}

var (
	comment = regexp.MustCompile(`(?m)(^|\s)#.*`)
	// valued are the options whose value may be a folder or a URL without being something to install.
	valued = regexp.MustCompile(`^(-[cfit]|--(constraint|find-links|(extra-)?index-url|target|prefix|root|src|cache-dir|proxy|cert|client-cert|log))$`)
)

// withRequirements returns pip's arguments with the words of each requirements file in the place of its name.
func (d distributions) withRequirements(host inspect.Reader, args []string, dir string, depth int) (words []string) {
	for i := 0; i < len(args); i++ {
		name, joined := strings.CutPrefix(args[i], "--requirement=")
		switch {
		case joined:
		case (name == "-r" || name == "--requirement") && i+1 < len(args):
			i++
			name = args[i]
		case strings.HasPrefix(name, "-r"):
			name = name[2:]
		case valued.MatchString(name):
			i++
			continue
		default:
			words = append(words, name)
			continue
		}
		if name = within(dir, name); depth > 0 {
			text, _ := host.ReadFile(name) // pip reports what is wrong with it
			words = append(words, d.withRequirements(host, strings.Fields(comment.ReplaceAllString(text, "")), filepath.Dir(name), depth-1)...)
		}
	}
	return words
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// isSource reports whether a word names a repository or an archive of source, which pip fetches and builds every time.
func isSource(word string) bool {
	word, _, _ = strings.Cut(word, "#")
	return !strings.HasPrefix(word, "-") && !strings.HasSuffix(word, ".whl") &&
		(strings.Contains(word, "://") || strings.HasSuffix(word, ".tar.gz") || strings.HasSuffix(word, ".zip"))
}

// buildsInPlace reports whether a word has pip write to a folder of source, which it does in a dry run too.
func (d distributions) buildsInPlace(host inspect.Reader, word string) bool {
	if strings.HasPrefix(word, "-") {
		return strings.HasPrefix(word, "-e") || strings.HasPrefix(word, "--editable")
	}
	if _, path, found := strings.Cut(word, "file:"); found {
		word = path
	}
	if end := strings.IndexAny(word, "[#;"); end >= 0 {
		word = word[:end]
	}
	return (strings.HasPrefix(word, ".") || strings.Contains(word, "/")) && inspect.IsDir(host, within(d.Dir, word))
}

var (
	plainSpec  = regexp.MustCompile(`^([\w.-]+)\s*(\[.*\])?\s*([<>=!~][^;]*)?$`)
	separators = strings.NewReplacer("-", "_", ".", "_")
)

// plainName is equal for the spellings of a package's name.
func plainName(name string) string { return separators.Replace(strings.ToLower(name)) }

// plainlyDue reports whether an environment's folders show that a package is missing, or that its pip has no dry run.
func (d distributions) plainlyDue(host inspect.Reader) bool {
	if d.env == "" {
		return false
	}
	var have []string
	for _, path := range inspect.Glob(host, d.env+"/lib*/*/site-packages/*[.-]*") {
		have = append(have, plainName(filepath.Base(path)))
	}
	if slices.ContainsFunc(have, pipWithoutDryRun.MatchString) {
		return true
	}
	settings, _ := host.ReadFile(d.env + "/pyvenv.cfg") // without it, other folders may count too
	return have != nil && strings.Contains(settings, "include-system-site-packages = false") && slices.ContainsFunc(d.wanted, func(spec string) bool {
		m := plainSpec.FindStringSubmatch(spec)
		return m != nil && !strings.HasSuffix(spec, ".whl") &&
			!slices.ContainsFunc(have, func(name string) bool { return strings.HasPrefix(name, plainName(m[1])+"_") })
	})
}

// pipWithoutDryRun matches the metadata folder of a pip older than 22.2.
var pipWithoutDryRun = regexp.MustCompile(`^pip_(1?\d|2[01]|22_[01])_`)
