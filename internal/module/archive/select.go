package archive

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/pyre"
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
}

// transform is one of tar's s/pattern/replacement/ expressions.
type transform struct {
	pattern     *pyre.Regexp
	replacement string
	count       int
	sparesLinks bool // leaves the targets of symbolic links alone
}

// readOptions takes the options of tar and unzip that people pass, and refuses any other.
func (s *selection) readOptions(options []string) (err error) {
	for i := 0; i < len(options) && err == nil; i++ {
		name, argument, attached := strings.Cut(options[i], "=")
		if slices.Contains([]string{"--strip-components", "--strip", "--exclude", "--transform", "--xform", "--add-file"}, name) && !attached && i+1 < len(options) {
			i++
			argument = options[i]
		}
		switch name {
		case "--strip-components", "--strip":
			if s.strip, err = strconv.Atoi(argument); err != nil || s.strip < 0 {
				return module.Failf("extra_opts: %s needs a number", name)
			}
		case "--exclude":
			s.exclude = append(s.exclude, argument)
		case "--transform", "--xform":
			err = s.addTransform(argument)
		case "--add-file":
			s.include = append(s.include, argument)
		case "--one-top-level":
			if s.top = path.Clean(argument); !attached || !filepath.IsLocal(s.top) {
				return module.Failf("extra_opts: %s needs the name of a folder in dest, as in %[1]s=NAME", name)
			}
		case "--no-anchored":
			s.unanchored = true
		case "--no-same-owner":
			s.ownOwner = true
		case "--no-same-permissions":
			s.ownMode = true
		case "--skip-old-files", "-n":
			s.keepOld = true
		case "-j":
			s.junkPaths = true
		case "", "--wildcards", "--overwrite", "--no-overwrite-dir", "--show-stored-names", "--show-transformed-names",
			"--same-owner", "-p", "--preserve-permissions", "-o", "-q", "-v", "-z", "--gzip", "-J", "--xz", "--bzip2", "--zstd":
			// These ask for what happens anyway.
		default:
			if strings.HasPrefix(name, "-") {
				return module.Failf("extra_opts: muster unpacks archives itself, and does not know the option %s. Run tar or unzip with the command module.", name)
			}
			s.include = append(s.include, options[i])
		}
	}
	return err
}

func (s *selection) addTransform(expression string) error {
	var parts []string
	if len(expression) > 1 && expression[0] == 's' {
		parts = strings.Split(strings.ReplaceAll(expression[2:], `\`+expression[1:2], "\x00"), expression[1:2])
	}
	if len(parts) != 3 || strings.Trim(parts[2], "gxS") != "" {
		return module.Failf("extra_opts: %s is not of the form s/pattern/replacement/, with at most the flags g, x and S.", expression)
	}
	pattern := parts[0]
	if !strings.Contains(parts[2], "x") { // in a basic expression, these are special only after a backslash
		var swaps []string
		for _, c := range strings.Split("(){}+?|", "") {
			swaps = append(swaps, `\`+c, c, c, `\`+c)
		}
		pattern = strings.NewReplacer(swaps...).Replace(pattern)
	}
	re, err := pyre.Compile(strings.ReplaceAll(pattern, "\x00", pyre.Escape(expression[1:2])), 0)
	t := transform{re, strings.NewReplacer(`\&`, "&", "&", `\g<0>`, "\x00", expression[1:2]).Replace(parts[1]), 1, strings.Contains(parts[2], "S")}
	if strings.Contains(parts[2], "g") {
		t.count = 0
	}
	s.transforms = append(s.transforms, t)
	return err
}

// covers reports whether a pattern matches a name, or a folder that it is in.
func covers(pattern, name string) bool {
	pattern, name = path.Clean(pattern), path.Clean(name)
	return name == pattern || pyre.Fnmatch(pattern, name) || pyre.Fnmatch(pattern+"/*", name)
}

func (s *selection) includes(pattern, name string) bool {
	return covers(pattern, name) || s.unanchored && covers("*/"+pattern, name)
}

func (s *selection) takes(name string) bool {
	included := func(pattern string) bool { return s.includes(pattern, name) }
	excluded := func(pattern string) bool { return covers(pattern, name) || covers("*/"+pattern, name) }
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
		return "", module.Failf("Refusing to unpack %s, which leads out of dest.", stored)
	}
	name = strings.TrimLeft(name, "/")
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
