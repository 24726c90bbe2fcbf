package record

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/secret/mask"
)

// Request is what a run was asked to do. It holds no secret.
type Request struct {
	// Command is playbook, adhoc, service or undo.
	Command   string   `json:"command"`
	Playbooks []string `json:"playbooks,omitempty"`
	// Module, Args and Pattern are those of an ad-hoc command.
	Module      string   `json:"module,omitempty"`
	Args        string   `json:"args,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Dir         string   `json:"dir,omitempty"`
	Inventories []string `json:"inventories,omitempty"`
	Limit       string   `json:"limit,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	SkipTags    []string `json:"skip_tags,omitempty"`
	Check       bool     `json:"check,omitempty"`
	// Options has the other flags that were given, by name. It is nil for a run from before they were kept.
	Options   json.RawMessage `json:"options,omitempty"`
	Variables []Variables     `json:"variables,omitempty"`
	// Resumes is the id of the run that this one was to finish.
	Resumes string `json:"resumes,omitempty"`
	// Planned says that it was kept to a plan.
	Planned bool `json:"planned,omitempty"`
	Sanction
	// Undoable says that its hosts kept what it replaced, and Undoes is the id of the run that it was to take back.
	Undoable bool   `json:"undoable,omitempty"`
	Undoes   string `json:"undoes,omitempty"`
	// UndoDir is the setting under which its hosts kept that.
	UndoDir string `json:"undo_dir,omitempty"`
	Origin
}

// Subject names what was run: the playbooks, or an ad-hoc command's module and pattern.
func (r Request) Subject() string {
	if r.Undoes != "" {
		return "undo " + r.Undoes
	}
	if r.Module != "" {
		return r.Module + " on " + r.Pattern
	}
	return strings.Join(r.Playbooks, " ")
}

// Sanction is on whose word a server applied a plan.
type Sanction struct {
	// Schedule made the plan, and is one of those of the folder Project.
	Schedule string `json:"schedule,omitempty"`
	Project  string `json:"project,omitempty"`
	// ApprovedBy is the owner of the token that allowed it.
	ApprovedBy string `json:"approved_by,omitempty"`
}

// Origin is who started a run, and from what.
type Origin struct {
	User    string `json:"user,omitempty"`
	Machine string `json:"machine,omitempty"`
	// Commit is that of the first playbook's git repository. Dirty is true if its files differed from the commit's.
	Commit string `json:"commit,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
	// Config is the configuration file, and Environment names the variables that gave settings.
	Config      string   `json:"config,omitempty"`
	Environment []string `json:"environment,omitempty"`
	// Interactive is true if there was a terminal to answer prompts at.
	Interactive bool `json:"interactive,omitempty"`
}

// Variables is one -e, or a part of one. With neither Text nor File, its values were withheld.
type Variables struct {
	// Names is empty for an encrypted file.
	Names []string `json:"names,omitempty"`
	Text  string   `json:"text,omitempty"`
	// Data is true where Text is JSON in which nothing is evaluated.
	Data bool `json:"data,omitempty"`
	// Stamp is that of File. A pipe has none.
	File  string `json:"file,omitempty"`
	Stamp string `json:"stamp,omitempty"`
	// Structured is true where a withheld value was not text, and so cannot be typed at a prompt.
	Structured bool `json:"structured,omitempty"`
}

func (v Variables) String() string {
	switch {
	case v.File != "":
		return "@" + v.File
	case v.Text != "":
		return v.Text
	}
	return strings.Join(v.Names, "="+mask.Mark+" ") + "=" + mask.Mark
}

// Flags returns the request as the flags of a command line, for people to read.
func (r Request) Flags() (words []string) {
	add := func(flag string, values ...string) {
		for _, v := range values {
			if v != "" {
				words = append(words, flag, shell.Quote(v))
			}
		}
	}
	add("-a", r.Args)
	add("-i", r.Inventories...)
	add("--limit", r.Limit)
	add("--tags", strings.Join(r.Tags, ","))
	add("--skip-tags", strings.Join(r.SkipTags, ","))
	for _, v := range r.Variables {
		add("-e", v.String())
	}
	if r.Check {
		words = append(words, "--check")
	}
	parsed, _ := value.ParseJSON(string(r.Options)) // without any there are none to show
	options, _ := parsed.(*value.Dict)
	for name, v := range options.All() {
		if v == true {
			words = append(words, "--"+name)
			continue
		}
		for _, item := range value.Items(v) {
			words = append(words, "--"+name+"="+shell.Quote(value.Str(item)))
		}
	}
	return words
}

// InFolder reports whether the run was started in a folder.
func (r Request) InFolder(dir string) bool {
	here, errHere := os.Stat(dir)
	there, errThere := os.Stat(r.Dir)
	return errHere == nil && errThere == nil && os.SameFile(here, there)
}
