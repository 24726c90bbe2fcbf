package archive

import (
	"archive/tar"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

// errForTool says that an option or a member is beyond this package, so that the host's tar or unzip has to do the work.
var errForTool = errors.New("it is left to the host's own program")

// findTool fails on a host where Ansible could not unpack the archive, so that both give a playbook one verdict.
func (p *plan) findTool() error {
	tools := []string{"gtar", "tar"}
	if p.zipped() {
		tools = []string{"unzip"}
	}
	for _, tool := range tools {
		if p.tool = inspect.Which(p.task.Host, tool); p.tool != "" {
			return nil
		}
	}
	return fail.Errorf("Failed to find handler for %q. Make sure the required command to extract the file is installed.\n"+
		"Unable to find required '%s' binary in the path.", p.Src, strings.Join(tools, "' or '"))
}

// tar returns the command that has tar list, compare or extract what the task selects.
func (p *plan) tar(verb string) process.Cmd {
	options := slices.Concat(process.Flag("-z", p.handler == "TgzArchive"), process.Flag("--show-transformed-names", len(p.ExtraOpts) > 0),
		p.ExtraOpts, process.Flag("--keep-newer-files", p.KeepNewer && verb != "--list"))
	for _, pattern := range p.Exclude {
		options = append(options, "--exclude="+strings.TrimRight(pattern, "/"))
	}
	cmd := process.Command(p.tool, verb, "-C", p.root, options, "-f", p.path, p.Include)
	cmd.Dir = p.root
	return cmd
}

// unpacker returns the command with which the host's own program unpacks the archive.
func (p *plan) unpacker() process.Cmd {
	if !p.zipped() {
		return p.tar("--extract")
	}
	return process.Command(p.tool, "-o", p.ExtraOpts, p.path, process.Flag("-x", len(p.Exclude) > 0), p.Exclude, p.Include, "-d", p.root)
}

// askTar finds the members and what differs, as far as tar tells.
func (p *plan) askTar() error {
	list := p.tar("--list")
	list.Argv = append(list.Argv, "--quoting-style=literal")
	listing, err := process.Succeeded(p.task.Host.Query(list))
	if err != nil {
		return err
	}
	p.selection, p.listed, p.members, p.byName = selection{}, nil, nil, map[string]*member{}
	for line := range strings.Lines(listing) {
		name := strings.TrimSuffix(line, "\n")
		p.listed = append(p.listed, name)
		name = path.Clean("./" + name)
		top, _, _ := strings.Cut(name, "/")
		for _, name := range []string{top, name} {
			if err := p.addDeclared(name); err != nil {
				return err
			}
		}
	}
	out, err := p.task.Host.Query(p.tar("--diff"))
	for line := range strings.Lines(out.Stdout + out.Stderr) {
		if line = strings.TrimSpace(line); p.matters(line) {
			p.toolFound = append(p.toolFound, module.Difference{What: strings.TrimPrefix(line, p.tool+": ")})
		}
	}
	return err
}

// matters reports whether a line of tar --diff tells of something that unpacking would change for good.
func (p *plan) matters(line string) bool {
	switch what := line[strings.LastIndex(line, ": ")+1:]; strings.TrimSpace(what) {
	case "Uid differs":
		return p.Owner == nil && p.task.Host.Env().UID() == 0
	case "Gid differs":
		return p.Group == nil && p.task.Host.Env().UID() == 0
	case "Mode differs":
		return p.Mode == nil
	case "Mod time differs", "Size differs", "Contents differ", "Symlink differs", "File type differs", "Device number differs",
		"No such file or directory", "Not a directory":
		return true
	}
	return strings.Contains(line, ": Not linked to ")
}

// addDeclared adds a path that gets the task's attributes and nothing from the archive. A link there is not followed.
func (p *plan) addDeclared(name string) error {
	if p.byName[name] != nil {
		return nil
	}
	m := &member{Header: &tar.Header{Typeflag: tar.TypeReg}, name: name, index: -1, attributes: p.Attributes}
	inside, err := p.resolve(m)
	if err != nil {
		return err
	}
	f, err := p.task.File(path.Join(p.root, inside), act.FileOptions{Attributes: p.Attributes})
	if err != nil {
		return err
	}
	p.members, p.byName[name] = append(p.members, m), m
	differences, err := f.CompareAttributes()
	m.note(differences)
	return err
}

// extractionByTool runs the host's program, and then gives what that made the declared attributes.
func (p *plan) extractionByTool() act.Action {
	var steps act.Steps
	if len(p.toolFound) > 0 || p.zipped() {
		steps = append(steps, act.Run{Cmd: p.unpacker()}.Within(p.scope()))
	}
	declared := act.Unpack{Root: p.root}
	for _, m := range p.members {
		member := act.Member{Name: m.name, Attributes: p.Attributes}
		if m.Typeflag == tar.TypeDir {
			member.Type = fs.ModeDir
		}
		declared.Members = append(declared.Members, member)
	}
	return append(steps, declared)
}

// scope is what the host's program may change.
func (p *plan) scope() act.Scope {
	scope := act.Scope{Attributes: []string{p.root}}
	for _, m := range p.members {
		scope.Paths = append(scope.Paths, path.Join(p.root, m.name))
	}
	return scope
}

// Explain words the failure of the host's program.
func (u unarchive) Explain(failed *act.ExitError) error {
	return fail.Errorf("failed to unpack %s to %s: %s", u.Src, u.Dest, strings.TrimSpace(failed.Stderr)).With("extract_results", results(failed.Output))
}

func results(out process.Output) *value.Dict {
	return value.DictOf("cmd", out.Cmd.Argv, "rc", out.Code, "out", out.Stdout, "err", out.Stderr)
}

// asIfByTool describes what this package has unpacked in the words of the host's program, in which playbooks look for names.
func (p *plan) asIfByTool() process.Output {
	var said strings.Builder
	quiet := slices.Contains(p.ExtraOpts, "-q")
	if p.zipped() && !quiet {
		said.WriteString("Archive:  " + p.path + "\n")
	}
	for _, m := range p.members {
		switch name := path.Join(p.root, m.name); {
		case m.index < 0 || quiet:
		case !p.zipped():
			if slices.Contains(p.ExtraOpts, "-v") {
				shown, _ := p.shown(m.Name) // it has been shown before
				said.WriteString(shown + "\n")
			}
		case m.Typeflag == tar.TypeSymlink:
			said.WriteString("    linking: " + name + "  -> " + m.Linkname + " \n")
		case m.Typeflag != tar.TypeDir:
			said.WriteString(module.Either(m.PAXRecords[deflated] != "", "  inflating: ", " extracting: ") + name + "  \n")
		case m.stale:
			said.WriteString("   creating: " + name + "/\n")
		}
	}
	return process.Output{Cmd: p.unpacker(), Stdout: said.String()}
}
