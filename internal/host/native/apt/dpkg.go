package apt

import (
	"iter"
	"strings"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// Package is an entry of dpkg's database.
type Package struct {
	Name, Arch, Version, Section string
	// Selection is what the administrator wants, such as hold, and State how far dpkg has got, such as installed.
	Selection, State string
}

// Installed reports whether the package is unpacked and configured.
func (p Package) Installed() bool {
	return p.State == "installed" || p.State == "triggers-pending" || p.State == "triggers-awaited"
}

// Database is what dpkg knows. A package of a foreign architecture is under name:arch, and any other under its name.
type Database map[string]Package

// ReadDatabase reads dpkg's status file.
func ReadDatabase(host inspect.Reader) (Database, error) {
	// While dpkg works, or after it was cut short, the latest changes are in a journal that only it can merge.
	if journal, _ := host.ReadDir("/var/lib/dpkg/updates"); len(journal) > 0 {
		status, err := process.Succeeded(host.Query(process.Command("dpkg-query", "--status")))
		return parseStatus(status), err
	}
	status, err := host.ReadFile("/var/lib/dpkg/status")
	if err != nil {
		return nil, fail.Errorf("This module needs a host that uses dpkg: %v", err)
	}
	return parseStatus(status), nil
}

func parseStatus(status string) Database {
	db := make(Database, len(status)/900)
	native := field(paragraphOf(status, "dpkg"), "Architecture")
	for paragraph := range paragraphs(status) {
		p := packageOf(paragraph)
		if p.Arch == native || p.Arch == "all" || p.Arch == "" {
			db[p.Name] = p
		} else {
			db[p.Name+":"+p.Arch] = p
		}
	}
	return db
}

func packageOf(paragraph string) (p Package) {
	for line := range strings.SplitSeq(paragraph, "\n") {
		switch name, text, _ := strings.Cut(line, ": "); name {
		case "Package":
			p.Name = text
		case "Status":
			p.Selection, _, _ = strings.Cut(text, " ")
			p.State = text[strings.LastIndexByte(text, ' ')+1:]
		case "Section":
			p.Section = text
		case "Architecture":
			p.Arch = text
		case "Version":
			p.Version = text
		}
		if p.Version != "" && p.Arch != "" {
			break // dpkg writes the others before these, and the long ones after
		}
	}
	return p
}

func paragraphs(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			if strings.TrimSpace(paragraph) != "" && !yield(paragraph) {
				return
			}
		}
	}
}

// paragraphOf returns the first paragraph about a package, or "".
func paragraphOf(text, name string) string {
	for paragraph := range paragraphs(text) {
		if rest, ok := strings.CutPrefix(paragraph, "Package: "+name); ok && strings.HasPrefix(rest, "\n") {
			return paragraph
		}
	}
	return ""
}

func field(paragraph, name string) string {
	for line := range strings.Lines(paragraph) {
		if key, text, _ := strings.Cut(line, ": "); key == name {
			return strings.TrimSpace(text)
		}
	}
	return ""
}

// key drops an architecture that is not foreign, as apt does when it prints a name.
func (db Database) key(name string) string {
	if bare, arch, _ := strings.Cut(name, ":"); arch == db["dpkg"].Arch || arch == "all" {
		return bare
	}
	return name
}
