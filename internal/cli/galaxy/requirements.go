// Package galaxy makes, packs, installs and lists roles and collections. They come from Galaxy servers, git repositories, archives and folders.
//
// Whatever is fetched is unpacked through an [os.Root] into a staging folder, and takes the place of what was installed
// only once it is whole.
package galaxy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/userfile"
)

// Requirements are what is to be installed.
type Requirements struct {
	Roles       []Role
	Collections []Collection
	// Signatures has the URLs of signatures, by the name of their collection.
	Signatures map[string][]string
}

// AddSignatures notes more signatures of a collection.
func (r *Requirements) AddSignatures(c Collection, sources []string) error {
	if len(sources) == 0 {
		return nil
	}
	if c.Type != "galaxy" {
		return failf(diag.Pos{}, "Signatures were provided for %s, but only a collection that is named as namespace.name can have them.", urlcreds.Redact(c.Name))
	}
	if r.Signatures == nil {
		r.Signatures = map[string][]string{}
	}
	r.Signatures[c.Name] = append(r.Signatures[c.Name], sources...)
	return nil
}

// Role says where a role comes from and what it is called once it is installed.
type Role struct {
	Name, Source, Version string
	SCM                   string // git, or empty for a server or an archive
}

// Collection asks for a collection: by name from a server, or by where it is.
type Collection struct {
	// Name is namespace.name for the type galaxy, and else a path or URL.
	Name string
	// Version is a range such as >=1.2,<2, or a git reference.
	Version string
	// Type is galaxy, git, url, file, dir or subdirs.
	Type string
	// Server is the name or URL of the only server to ask.
	Server string
}

func failf(pos diag.Pos, format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Config, pos, format, args...)
}

// readYAML reads a file that is data, never a template. A missing one is nil.
func readYAML(paths ...string) (any, error) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			return yaml.Parse(text, yaml.Options{File: path})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, nil
}

func readMapping(paths ...string) (*value.Dict, error) {
	data, err := readYAML(paths...)
	d, _ := data.(*value.Dict)
	return d, err
}

// text returns an entry as text. A version is often written as a number.
func text(d *value.Dict, name string) string {
	if v := d.At(name); v != nil {
		return value.Str(v)
	}
	return ""
}

// ReadRequirements reads a requirements.yml: a list of roles, or a mapping with roles and collections.
func ReadRequirements(file string) (Requirements, error) { return readRequirements(file, nil) }

func readRequirements(file string, including []string) (r Requirements, err error) {
	if _, err := os.Stat(file); err != nil {
		return r, failf(diag.Pos{}, "The requirements file '%s' does not exist.", file)
	}
	if slices.Contains(including, file) {
		return r, failf(diag.Pos{File: file}, "The requirements file includes itself.")
	}
	data, err := readYAML(file)
	if err != nil {
		return r, err
	}
	sections, isMapping := data.(*value.Dict)
	if _, isList := data.(*value.List); isList {
		sections = value.DictOf("roles", data)
	} else if !isMapping {
		return r, failf(diag.Pos{File: file}, "No requirements found in file '%s'", file)
	}
	for _, name := range sections.Names() {
		if known := []string{"roles", "collections"}; !slices.Contains(known, name) {
			return r, failf(sections.Where(name).Key,
				"Expecting only 'roles' and/or 'collections' as base keys in the requirements file. Found: %s", name).
				WithHint(diag.DidYouMean(name, known))
		}
	}
	for _, item := range value.Items(sections.At("roles")) {
		var more Requirements
		if entry, _ := item.(*value.Dict); entry.Has("include") {
			more, err = readRequirements(text(entry, "include"), append(including, file))
		} else {
			more.Roles = make([]Role, 1)
			more.Roles[0], err = ParseRole(item)
		}
		if err != nil {
			return r, diag.Locate(err, diag.Config, diag.Pos{File: file})
		}
		r.Roles = append(r.Roles, more.Roles...)
	}
	for _, item := range value.Items(sections.At("collections")) {
		c, err := ParseCollection(item)
		if entry, _ := item.(*value.Dict); err == nil {
			err = r.AddSignatures(c, value.Strings(entry.At("signatures")))
		}
		if err != nil {
			return r, diag.Locate(err, diag.Config, diag.Pos{File: file})
		}
		r.Collections = append(r.Collections, c)
	}
	return r, nil
}

// ParseRole reads a mapping, or text of the form source[,version[,name]].
func ParseRole(spec any) (Role, error) {
	entry, isMapping := spec.(*value.Dict)
	if !isMapping {
		entry = value.DictOf("src", value.Str(spec))
	}
	name := cmp.Or(text(entry, "name"), text(entry, "role"))
	fields := strings.Split(cmp.Or(text(entry, "src"), name), ",")
	if fields[0] == "" || len(fields) > 3 {
		return Role{}, failf(entry.Pos, "Invalid role line (%s). Proper format is 'role_name[,version[,name]]'", urlcreds.RedactText(value.Str(spec)))
	}
	fields = append(fields, "", "")
	r := Role{Source: strings.TrimSpace(fields[0]), Version: cmp.Or(text(entry, "version"), fields[1]), SCM: text(entry, "scm")}
	if scm, source, ok := strings.Cut(r.Source, "+"); ok && (scm == "git" || scm == "hg") {
		r.SCM, r.Source = scm, source
	} else if strings.HasPrefix(r.Source, "git@") || strings.HasSuffix(r.Source, ".git") ||
		strings.Contains(r.Source, "github.com") && strings.HasPrefix(r.Source, "http") && !strings.HasSuffix(r.Source, ".tar.gz") {
		r.SCM = cmp.Or(r.SCM, "git")
	}
	if text(entry, "src") == "" {
		name = ""
	}
	r.Name = cmp.Or(name, fields[2], nameOf(r.Source))
	return r, nil
}

// nameOf returns the name that a role takes from its source.
func nameOf(source string) string {
	if !strings.ContainsAny(source, "/@") && !strings.HasSuffix(source, ".tar.gz") {
		return source
	}
	name := path.Base(strings.ReplaceAll(urlcreds.Redact(source), ":", "/"))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".git"), ".tar.gz")
}

// ParseCollection reads a mapping, or text: name[:version], a path, a URL, or git+URL[,reference].
func ParseCollection(spec any) (Collection, error) {
	entry, isMapping := spec.(*value.Dict)
	if !isMapping {
		entry = value.DictOf("name", value.Str(spec))
		if name, version, _ := strings.Cut(value.Str(spec), ":"); isCollectionName(name) && !userfile.Exists(value.Str(spec)) {
			entry = value.DictOf("name", name, "version", version)
		} else if at := strings.IndexAny(value.Str(spec), "<>=!"); at > 0 && isCollectionName(value.Str(spec)[:at]) {
			entry = value.DictOf("name", value.Str(spec)[:at], "version", value.Str(spec)[at:])
		}
	}
	c := Collection{Name: text(entry, "name"), Version: text(entry, "version"), Type: text(entry, "type")}
	if source := text(entry, "source"); c.Name == "" || c.Type != "" && c.Type != "galaxy" {
		c.Name = cmp.Or(source, c.Name)
	} else {
		c.Server = source
	}
	switch c.Type = cmp.Or(c.Type, inferType(c.Name)); c.Type {
	case "git":
		source, reference, _ := strings.Cut(strings.TrimPrefix(c.Name, "git+"), ",")
		c.Name, c.Version = source, cmp.Or(reference, c.Version)
	case "url", "file", "dir", "subdirs":
	case "galaxy":
		if !isCollectionName(c.Name) {
			return c, failf(entry.Pos, "%w", CheckCollectionName(c.Name)).WithHint("A path must exist, and a repository needs git+ before its URL.")
		}
		if strings.HasPrefix(c.Server, "git+") || strings.HasPrefix(c.Server, "git@") {
			return c, failf(entry.Where("source").Value, "The source %s is not an HTTP URL or the name of a server.", urlcreds.Redact(c.Server)).
				WithHint("Add 'type: git'.")
		}
	default:
		return c, failf(entry.Where("type").Value,
			"The collection requirement entry key 'type' must be one of file, galaxy, git, dir, subdirs, or url.")
	}
	return c, nil
}

func inferType(name string) string {
	switch info, err := os.Stat(name); {
	case strings.HasPrefix(name, "git+") || strings.HasPrefix(name, "git@"):
		return "git"
	case isURL(name):
		return "url"
	case err == nil && !info.IsDir():
		return "file"
	case err == nil && !isCollectionName(name):
		return "dir"
	}
	return "galaxy"
}

func isURL(source string) bool {
	return strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "ftp://")
}

// CheckCollectionName returns the error for what is not namespace.name.
func CheckCollectionName(name string) error {
	if isCollectionName(name) {
		return nil
	}
	return failf(diag.Pos{}, "Invalid collection name '%s', name must be in the format <namespace>.<collection>, with only letters, digits and _.",
		urlcreds.Redact(name))
}

func isCollectionName(name string) bool {
	qualified, rest, ok := collection.Split(name + ".x")
	return ok && rest == "x" && qualified == name
}
