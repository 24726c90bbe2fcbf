package archive

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/pyregex"
)

// selection says which members are taken, and under what names.
type selection struct {
	include, exclude []string
	transforms       []transform
	strip            int
	// top is the folder that every member goes under, if it is not there already.
	top string
	// unanchored lets an included name match below any folder.
	junkPaths, unanchored bool
	// ownOwner and ownMode set aside the archive's owners and its permissions, and keepOld leaves any file that exists.
	ownOwner, ownMode, keepOld bool
	// keepFolders leaves the attributes of a folder that exists.
	keepFolders bool
	// wholeNames has patterns match as unzip's do: a whole name, and not what is inside a folder of that name.
	wholeNames bool
	lowerCase  bool
}

// transform is one of tar's s/pattern/replacement/ expressions.
type transform struct {
	pattern     *pyregex.Regexp
	replacement string
	count       int
	sparesLinks bool // leaves the targets of symbolic links alone
}

// readOptions takes the options of tar and unzip that people pass. It reports whether it knows them all.
func (s *selection) readOptions(options []string, zipped bool) (known bool, err error) {
	known, s.wholeNames = true, zipped
	for i := 0; i < len(options); i++ {
		name, argument, attached := strings.Cut(options[i], "=")
		if slices.Contains([]string{"--strip-components", "--strip", "--exclude", "--transform", "--xform", "--add-file"}, name) && !attached && i+1 < len(options) {
			i++
			argument = options[i]
		}
		switch name {
		case "--strip-components", "--strip":
			if s.strip, err = strconv.Atoi(argument); err != nil || s.strip < 0 {
				return false, fail.Errorf("extra_opts: %s needs a number", name)
			}
		case "--exclude":
			s.exclude = append(s.exclude, argument)
		case "--transform", "--xform":
			known = s.addTransform(argument) && known
		case "--add-file":
			s.include = append(s.include, argument)
		case "--one-top-level":
			if s.top, known = path.Clean(argument), known && attached; !filepath.IsLocal(s.top) {
				return false, fail.Errorf("extra_opts: %s needs the name of a folder in dest, as in %[1]s=NAME", name)
			}
		case "--no-overwrite-dir":
			s.keepFolders = true
		case "-LL":
			s.lowerCase, known = true, known && zipped
		case "--no-anchored":
			s.unanchored = true
		case "--no-same-owner":
			s.ownOwner = true
		case "--no-same-permissions":
			s.ownMode = true
		case "--skip-old-files":
			s.keepOld = true
		case "-n":
			s.keepOld = zipped // to tar it means that the archive is seekable
		case "-j":
			s.junkPaths = zipped // to tar it means bzip2
		case "-o":
			s.ownOwner = true
		case "", "--wildcards", "--overwrite", "--keep-directory-symlink", "--show-stored-names", "--show-transformed-names",
			"--same-owner", "-p", "--preserve-permissions", "-q", "-v", "-z", "--gzip", "-J", "--xz", "--bzip2", "--zstd":
			// These ask for what happens anyway.
		default:
			// After an unknown option, a word may be its argument.
			if known = known && !strings.HasPrefix(name, "-"); known {
				s.include = append(s.include, options[i])
			}
		}
	}
	return known, nil
}

// addTransform reports whether an expression is one of the plain ones that it can carry out.
func (s *selection) addTransform(expression string) bool {
	var parts []string
	if len(expression) > 1 && expression[0] == 's' {
		parts = strings.Split(strings.ReplaceAll(expression[2:], `\`+expression[1:2], "\x00"), expression[1:2])
	}
	if len(parts) != 3 || strings.Trim(parts[2], "gxS") != "" || slices.ContainsFunc(beyondPython, func(s string) bool { return strings.Contains(expression, s) }) {
		return false
	}
	pattern := parts[0]
	if !strings.Contains(parts[2], "x") { // in a basic expression, these are special only after a backslash
		var swaps []string
		for _, c := range strings.Split("(){}+?|", "") {
			swaps = append(swaps, `\`+c, c, c, `\`+c)
		}
		pattern = strings.NewReplacer(swaps...).Replace(pattern)
	}
	re, err := pyregex.Compile(strings.ReplaceAll(pattern, "\x00", pyregex.Escape(expression[1:2])), 0)
	t := transform{re, strings.NewReplacer(`\&`, "&", "&", `\g<0>`, "\x00", expression[1:2]).Replace(parts[1]), 1, strings.Contains(parts[2], "S")}
	if strings.Contains(parts[2], "g") {
		t.count = 0
	}
	if err == nil {
		s.transforms = append(s.transforms, t)
	}
	return err == nil
}

// beyondPython is the syntax of sed that Python's regular expressions lack, or read otherwise.
var beyondPython = []string{"[:", "[=", "[[.", `\<`, `\>`, `\L`, `\U`, `\l`, `\u`, `\E`, `\0`}

// covers reports whether a pattern matches a name, or a folder that it is in.
func covers(pattern, name string) bool {
	pattern, name = path.Clean(pattern), path.Clean(name)
	return name == pattern || glob.Match(pattern, name) || glob.Match(pattern+"/*", name)
}

func (s *selection) includes(pattern, name string) bool {
	if s.wholeNames {
		return glob.Match(pattern, name)
	}
	return covers(pattern, name) || s.unanchored && covers("*/"+pattern, name)
}

func (s *selection) takes(name string) bool {
	included := func(pattern string) bool { return s.includes(pattern, name) }
	excluded := func(pattern string) bool { return included(pattern) || !s.wholeNames && covers("*/"+pattern, name) }
	return (len(s.include) == 0 || slices.ContainsFunc(s.include, included)) && !slices.ContainsFunc(s.exclude, excluded)
}

// transformed applies the transforms to a member's name, or to the target of a symbolic link.
func (s *selection) transformed(name string, target bool) (_ string, err error) {
	for _, t := range s.transforms {
		if err == nil && (!target || !t.sparesLinks) {
			name, _, err = t.pattern.Sub(t.replacement, name, t.count)
		}
	}
	return name, err
}

// shown returns a member's new name as tar lists it, with any "./" before it and "/" after it, or "" if nothing is left.
func (s *selection) shown(stored string) (string, error) {
	name, err := s.transformed(stored, false)
	if err != nil {
		return "", err
	}
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", fail.Errorf("Refusing to unpack %s, which leads out of dest.", stored)
	}
	if name = strings.TrimLeft(name, "/"); s.lowerCase {
		name = strings.ToLower(name)
	}
	for n := 0; n < s.strip && name != ""; n++ {
		_, name, _ = strings.Cut(name, "/")
		name = strings.TrimLeft(name, "/")
	}
	if s.top != "" && name != "" && !strings.HasPrefix(path.Clean(name)+"/", s.top+"/") {
		name = s.top + "/" + name
	}
	return name, nil
}

// rename returns where a member goes, from dest, or "" if nothing of its name is left.
func (s *selection) rename(stored string) (string, error) {
	name, err := s.shown(stored)
	switch {
	case name == "":
		return "", err
	case s.junkPaths:
		return path.Base(name), nil
	}
	return path.Clean(name), nil
}

// listing returns what list_files gives for the members that were taken.
func (s *selection) listing(stored []string) []string {
	names := make([]string, len(stored))
	for i, name := range stored {
		names[i], _ = s.shown(name) // a name that cannot be shown has failed the task already
	}
	return names
}
