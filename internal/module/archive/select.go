package archive

import (
	"path"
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
	junkPaths        bool
	// ownOwner and ownMode set aside the archive's owners and its permissions, and keepOld leaves any file that exists.
	ownOwner, ownMode, keepOld bool
}

// transform is one of tar's s/pattern/replacement/ expressions.
type transform struct {
	pattern     *pyre.Regexp
	replacement string
	count       int
}

// readOptions takes the options of tar and unzip that people pass, and refuses any other.
func (s *selection) readOptions(options []string) (err error) {
	for i := 0; i < len(options) && err == nil; i++ {
		name, argument, attached := strings.Cut(options[i], "=")
		if slices.Contains([]string{"--strip-components", "--strip", "--exclude", "--transform", "--xform"}, name) && !attached && i+1 < len(options) {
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
		case "--no-same-owner":
			s.ownOwner = true
		case "--no-same-permissions":
			s.ownMode = true
		case "--skip-old-files", "-n":
			s.keepOld = true
		case "-j":
			s.junkPaths = true
		case "", "--wildcards", "--no-anchored", "--overwrite", "--no-overwrite-dir", "--show-stored-names", "--show-transformed-names",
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
	if len(parts) != 3 || strings.Trim(parts[2], "gx") != "" {
		return module.Failf("extra_opts: %s is not of the form s/pattern/replacement/, with at most the flags g and x.", expression)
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
	t := transform{re, strings.NewReplacer(`\&`, "&", "&", `\g<0>`, "\x00", expression[1:2]).Replace(parts[1]), 1}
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

func (s *selection) takes(name string) bool {
	included := func(pattern string) bool { return covers(pattern, name) }
	excluded := func(pattern string) bool { return covers(pattern, name) || covers("*/"+pattern, name) }
	return (len(s.include) == 0 || slices.ContainsFunc(s.include, included)) && !slices.ContainsFunc(s.exclude, excluded)
}

// rename returns where a member goes, from dest, or "" if nothing of its name is left.
func (s *selection) rename(name string) (string, error) {
	given := name
	for _, t := range s.transforms {
		var err error
		if name, _, err = t.pattern.Sub(t.replacement, name, t.count); err != nil {
			return "", err
		}
	}
	parts := strings.FieldsFunc(name, func(c rune) bool { return c == '/' })
	if slices.Contains(parts, "..") {
		return "", module.Failf("Refusing to unpack %s, which leads out of dest.", given)
	}
	if s.junkPaths {
		return path.Base(name), nil
	}
	return path.Join(parts[min(s.strip, len(parts)):]...), nil
}
