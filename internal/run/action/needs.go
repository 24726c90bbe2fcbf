package action

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
)

// Need is a file on the controller without which an action fails.
type Need struct {
	// Arg is the argument that names it, and Folder where a relative name is looked for first.
	Arg, Folder string
	// IsCommand is true where the name is only the argument's first word.
	IsCommand bool
}

// Name returns the file's name, given the argument.
func (n Need) Name(arg string) string {
	if n.IsCommand {
		arg, _, _ = firstWord(arg)
	}
	return arg
}

// Needs tells from arguments as they are written which file the action is sure to read.
func (a *Action) Needs(args *value.Dict) (need Need, ok bool) {
	// is reports whether a flag is sure to be as wanted.
	is := func(name string, wanted, unset bool) bool {
		truth, fixed := value.Bool(args.At(name))
		return fixed && truth == wanted || !args.Has(name) && unset == wanted
	}
	either := func(name string) string {
		if args.Has(name) {
			return name
		}
		return playbook.FreeForm
	}
	need = Need{Arg: "src", Folder: "files"}
	switch unguarded := !args.Has("creates") && !args.Has("removes"); a.Name {
	case "template":
		need.Folder, ok = "templates", true
	case "copy":
		ok = is("remote_src", false, false)
	case "assemble":
		ok = is("remote_src", false, true)
	case "unarchive", "uri":
		ok = unguarded && is("remote_src", false, false) && is("copy", true, true)
	case "script":
		need.Arg, need.IsCommand, ok = either("cmd"), true, unguarded
	case "include_vars":
		need.Arg, need.Folder, ok = either("file"), "vars", true
	}
	return need, ok && a.Native && args.Has(need.Arg)
}

// ReadsLoosely reports whether the action may take any value at all for a flag, whatever its schema says.
func (a *Action) ReadsLoosely(name string) bool {
	return a.Name == "set_stats" || slices.Contains([]string{"copy", "template", "assemble", "fetch"}, a.Name) &&
		slices.Contains([]string{"remote_src", "follow", "trim_blocks", "lstrip_blocks", "flat", "fail_on_missing", "validate_checksum"}, name)
}

// IgnoresStrays reports whether the action only warns of an argument that it has no parameter for.
func (a *Action) IgnoresStrays() bool {
	return slices.Contains([]string{"fetch", "raw", "validate_argument_spec"}, a.Name)
}
