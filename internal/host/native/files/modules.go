// Package files holds the modules that read, place and edit files.
package files

import "github.com/muster/muster/internal/host/module"

// Modules lists the package's everyday modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewResource[file]("file", "Manage a folder, a link, or a file's attributes and times.").WithReadAhead(),
		module.NewResource[copier]("copy", "Put a file, a tree of files or some text on the host.").WithReadAhead(),
		module.NewResource[lineInFile]("lineinfile", "Keep one line in a file, or out of it.").WithReadAhead(),
		module.NewResource[blockInFile]("blockinfile", "Keep a block of lines, between two markers, in a file or out of it.").WithReadAhead(),
		module.NewResource[replace]("replace", "Replace each match of a regular expression in a file.").WithReadAhead(),
		module.NewQuery[stat]("stat", "Describe a path.").WithReadAhead(),
		module.NewQuery[find]("find", "List the files that meet some conditions.").WithReadAhead(),
		module.NewQuery[slurp]("slurp", "Return a file's content.").WithReadAhead(),
		module.NewQuery[Fetch]("fetch", "Bring a file from the host to the controller."),
		module.NewProcedure[tempFile]("tempfile", "Make a private file or folder with a name of its own."),
	}
}

// Rare lists the package's other modules, which the everyday helper does without.
func Rare() module.Catalog {
	return module.Catalog{
		module.NewResource[assemble]("assemble", "Join the files of a folder into one.").WithReadAhead(),
		module.NewResource[iniFile]("community.general.ini_file", "Keep an option or a section in an INI file, or out of it.").WithReadAhead(),
	}
}
