package files

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Fragments holds the parameters of assemble that say which files are joined, and how.
type Fragments struct {
	Src          string `arg:"src,required,path" doc:"The folder whose files are joined, in the order of their names."`
	RemoteSrc    bool   `arg:"remote_src" default:"true" doc:"src is on the host."`
	Regexp       string `arg:"regexp" doc:"Take only the files whose names match."`
	IgnoreHidden bool   `arg:"ignore_hidden" default:"false" doc:"Leave out the files whose names start with a dot."`
	Delimiter    string `arg:"delimiter" doc:"A line to put between the files. Escapes such as \\n are read."`
	Decrypt      bool   `arg:"decrypt" default:"true" doc:"Decrypt files on the controller that are vaults."`
}

// Join returns the text of the fragments in a folder.
func (f Fragments) Join(host inspect.Reader, dir string, read func(path string) (string, error)) (string, error) {
	if inode, _ := host.Stat(dir); inode == nil {
		return "", fail.Errorf("Source (%s) does not exist", f.Src)
	} else if !inode.IsDir() {
		return "", fail.Errorf("Source (%s) is not a directory", f.Src)
	}
	re, err := pyregex.Compile(f.Regexp, 0)
	if err != nil {
		return "", fail.Errorf("Invalid Regexp (%w) in \"%s\"", err, f.Regexp)
	}
	entries, err := inspect.List(host, dir)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, entry := range entries {
		path := join(dir, entry.Name())
		m, _ := re.Search(entry.Name()) // a name is too short to run out of time on
		if inode, _ := host.Stat(path); m == nil || !inode.IsRegular() || f.IgnoreHidden && entry.Name()[0] == '.' {
			continue
		}
		content, err := read(path)
		if err != nil {
			return "", err
		}
		parts = append(parts, content)
	}
	for i := range len(parts) - 1 {
		if !strings.HasSuffix(parts[i], "\n") {
			parts[i] += "\n"
		}
	}
	return strings.Join(parts, f.separator()), nil
}

func (f Fragments) separator() string {
	var text []byte
	for rest := f.Delimiter; rest != ""; {
		if r, _, tail, err := strconv.UnquoteChar(rest, 0); rest[0] == '\\' && err == nil {
			text, rest = append(text, string(r)...), tail
		} else {
			text, rest = append(text, rest[0]), rest[1:]
		}
	}
	switch {
	case len(text) == 0:
		return ""
	case !f.RemoteSrc: // there, Ansible ends even a delimiter that has an end
		return string(text) + "\n"
	}
	return strings.TrimSuffix(string(text), "\n") + "\n"
}

type assemble struct {
	Fragments
	Dest string `arg:"dest,required,path" doc:"The file to write."`
	fileattr.Attributes
	act.Safeguards
}

func (a assemble) Read(task *module.Task) (*delivery, error) {
	text, err := a.Join(task.Host, a.Src, task.Host.ReadFile)
	if err = cmp.Or(err, a.CheckValidate()); err != nil {
		return nil, err
	}
	c, content := a.asCopy(), wire.TextPayload(text)
	c.Follow = true
	d, err := c.readFile(task, content)
	if err != nil || d.file.Path == d.dest {
		return d, err
	}
	// A link stays only as long as it leads to the right content.
	if d.written() {
		if d.file, err = task.LinkTo(d.file, d.dest); err == nil {
			d.differences, err = d.file.Rewrite(content)
		}
	}
	return d, err
}

func (a assemble) asCopy() copier {
	to := Destination{Dest: a.Dest, Force: true, Attributes: a.Attributes, Safeguards: a.Safeguards}
	return copier{RemoteSrc: true, Destination: to}
}

func (a assemble) Compare(d *delivery) ([]module.Difference, error) { return d.differences, nil }

func (a assemble) Report(r *module.Report[*delivery]) {
	a.asCopy().Report(r)
	r.Return("src", a.Src, "dest", a.Dest, "msg", "OK")
	r.ReturnFile(a.Dest)
	if out := r.Written(r.Before.file).Output; out.Cmd.Argv != nil {
		r.Return("validation", value.DictOf("rc", out.Code, "stdout", out.Stdout, "stderr", out.Stderr))
	}
	if len(r.Diff) > 0 {
		r.Return("diff", r.Diff[0])
	}
}
