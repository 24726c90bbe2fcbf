package files

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
)

type file struct {
	Path    string `arg:"path,required,path" aliases:"dest,name" doc:"The path to manage."`
	State   string `arg:"state" choices:"absent,directory,file,hard,link,touch" doc:"What should be there. file never creates one; touch does. The default is what is there now."`
	Src     string `arg:"src,path" doc:"What a link points to."`
	Force   bool   `arg:"force" default:"false" doc:"Make a link even if its target is missing, or a file is in its place."`
	Follow  bool   `arg:"follow" default:"true" doc:"Apply the attributes to what a link leads to."`
	Recurse bool   `arg:"recurse" default:"false" doc:"Apply the attributes to everything inside a folder too."`
	fileattr.Attributes
	times
	// Action plugins from collections pass these: the name to take in a folder, and a request only to look.
	Basename string `arg:"_original_basename"`
	Peek     bool   `arg:"_diff_peek"`
}

// place is what the file module finds.
type place struct {
	host inspect.Reader
	// state and path are the parameters, with what they leave open filled in from the host.
	state, path string
	// at is what is at the path, and subject what the attributes apply to: the same, or where a link leads.
	at, subject *module.File
	stamps      act.Times
	// inside is what differs within a folder, under recurse.
	inside []module.Difference
	link   link
}

func (f file) options() act.FileOptions { return act.FileOptions{Attributes: f.Attributes} }

func (f file) Read(task *module.Task) (*place, error) {
	p, err := f.locate(task)
	if err != nil {
		return nil, err
	}
	switch {
	case f.Peek:
		start := make([]byte, 8192)
		if content, err := task.Host.Open(p.path); err == nil {
			n, _ := content.Read(start) // what cannot be read does not look binary
			content.Close()
			task.Return("appears_binary", slices.Contains(start[:n], 0))
		}
		p.subject = p.at
		return p, nil
	case f.Recurse && p.state != "directory":
		return nil, fail.Errorf("recurse option requires state to be 'directory'").With("path", f.Path)
	case f.Src != "" && p.state != "link" && p.state != "hard":
		return nil, fail.Errorf("src option requires state to be 'link' or 'hard'").With("path", f.Path)
	}
	if p.subject = p.at; p.state == "absent" {
		return p, nil
	}
	unset := "preserve"
	if p.state == "touch" {
		unset = "now"
	}
	if p.stamps, err = f.stamps(task.Host, unset); err != nil {
		return nil, err
	}
	switch {
	case p.state == "link" || p.state == "hard":
		err = f.readLink(task, p)
	case f.Follow && p.at.Inode.IsLink():
		p.subject, err = task.FollowedFile(p.path, f.options())
	}
	if err == nil && f.Recurse && p.subject.Inode.IsDir() {
		err = f.readInside(task, p, p.subject.Path, []*inspect.Inode{p.subject.Inode})
	}
	return p, err
}

func (f file) locate(task *module.Task) (*place, error) {
	p := &place{host: task.Host, state: f.State, path: f.Path}
	if name := cmp.Or(f.Basename, f.Src); name != "" && f.State != "link" && f.State != "absent" && inspect.IsDir(task.Host, f.Path) {
		p.path = join(f.Path, filepath.Base(name))
	}
	var err error
	if p.at, err = task.File(p.path, f.options()); errors.Is(err, fs.ErrPermission) && f.State == "absent" {
		task.Warnf("Insufficient permissions to access %s. Treating as absent.", p.path)
		p.at, err = module.Unseen(p.path), nil
	}
	switch {
	case err != nil || p.state != "":
	case p.at.Exists():
		p.state = p.at.Inode.State()
	case f.Recurse:
		p.state = "directory"
	default:
		p.state = "file"
	}
	return p, err
}

// readInside keeps only what differs, so that a large tree that is already right costs no memory.
func (f file) readInside(task *module.Task, p *place, dir string, above []*inspect.Inode) error {
	entries, err := inspect.List(task.Host, dir)
	if err == nil {
		err = task.Host.Access(dir, unix.X_OK)
	}
	if errors.Is(err, fs.ErrPermission) && f.opens(above[len(above)-1], task.Host) {
		p.inside = append(p.inside, module.Difference{Subject: dir, What: "inside not seen until it is opened", ReadAgain: true})
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		paths := []string{join(dir, entry.Name())}
		if f.Follow && entry.Type() == fs.ModeSymlink {
			paths = append(paths, inspect.RealPath(task.Host, paths[0]))
		}
		for _, path := range paths {
			inner, err := task.File(path, f.options())
			if err != nil {
				return err
			}
			settle := p.settle
			if f.Follow && inner.Inode.IsLink() { // the times are for what it leads to
				settle = (*module.File).CompareAttributes
			}
			differences, err := settle(inner)
			p.inside = append(p.inside, module.About(path, differences)...)
			if err == nil && inner.Inode.IsDir() && !slices.ContainsFunc(above, inner.Inode.Same) {
				err = f.readInside(task, p, path, append(above, inner.Inode))
			}
			if err != nil {
				return err
			}
		}
	}
	return task.Context().Err()
}

// opens reports whether the declared mode is about to change a folder's, and so may let the task into it.
func (f file) opens(dir *inspect.Inode, host inspect.Reader) bool {
	if dir == nil || f.Mode == nil {
		return false
	}
	perm, err := fileattr.ApplyMode(f.Mode, dir.Perm(), true, host.Env().Umask)
	return err == nil && perm != dir.Perm()
}

// settle compares the attributes and times of something that stays what it is.
func (p *place) settle(f *module.File) ([]module.Difference, error) {
	differences, err := f.CompareAttributes()
	if err != nil || !f.Exists() {
		return nil, err
	}
	return append(differences, compareTimes(f, p.stamps)...), nil
}

func (f file) Compare(p *place) ([]module.Difference, error) {
	if f.Peek {
		return nil, nil
	}
	if p.state == "absent" {
		return p.removal(), nil
	}
	settled, err := p.settle(p.subject)
	if failure, ok := errors.AsType[*fail.Error](err); ok {
		return nil, failure.With("path", p.path)
	} else if err != nil {
		return nil, err
	}
	path, found := p.subject.Path, p.subject.Inode.State()
	switch {
	case p.state == "link" || p.state == "hard":
		return f.compareLink(p, settled)
	case p.state == "touch" && found == "absent" && p.at.Exists():
		return nil, fail.Errorf("Error while updating modification or access time: %s is a link to %s: No such file or directory", p.path, path).With("path", p.path)
	case p.state == "touch" && found == "absent":
		return p.becomes("touch", act.Touch{Path: path, Attributes: f.Attributes, Times: p.stamps}), nil
	case p.state == "directory" && found == "absent":
		return p.becomes("directory", act.MakeFolder{Path: path, Attributes: f.Attributes, Times: p.stamps}), nil
	case p.state == "directory" && found != "directory":
		return nil, fail.Errorf("%s already exists as a %s", path, found).With("path", path)
	case p.state == "file" && found != "file" && found != "hard":
		return nil, fail.Errorf("file (%s) is %s, cannot continue", path, found).With("path", path, "state", found)
	}
	return append(settled, p.inside...), nil
}

// becomes is the difference of a path that must turn into another kind of thing.
func (p *place) becomes(state string, action act.Action) []module.Difference {
	d := module.Difference{What: "state", Before: p.at.Inode.State(), After: state, Action: action}
	diff := value.DictOf("before", value.DictOf("state", d.Before), "after", value.DictOf("state", d.After))
	switch {
	case state == "absent":
		d = module.Removed(action)[0]
	case !p.at.Exists():
		d = module.Created(action)[0]
	}
	d.Diff = func() *value.Dict { return diff }
	return []module.Difference{d}
}

func (p *place) removal() []module.Difference {
	if !p.at.Exists() {
		return nil
	}
	differences := p.becomes("absent", act.Remove{Found: p.at.Found, Tree: true})
	if diff := differences[0].Diff; p.at.Inode.IsDir() {
		differences[0].Diff = func() *value.Dict {
			d := diff()
			d.Dict("before").Set("path_content", contentOf(p.host, p.at))
			return d
		}
	}
	return differences
}

func contentOf(host inspect.Reader, dir *module.File) *value.Dict {
	var folders, others []string
	entries, _ := Walk(host, dir.Path, false) // removing reports what cannot be read
	for _, entry := range entries {
		if entry.Kind == "directory" {
			folders = append(folders, join(dir.Path, entry.Path))
		} else {
			others = append(others, join(dir.Path, entry.Path))
		}
	}
	return value.DictOf("directories", folders, "files", others)
}

func (f file) Report(r *module.Report[*place]) {
	p := r.Before
	if r.DiffMode() && len(r.Diff) == 0 {
		r.Diff = append(r.Diff, value.DictOf("before", &value.Dict{}, "after", &value.Dict{}))
		r.Return("diff", r.Diff[0])
	}
	if len(r.Diff) > 0 && !r.Diff[0].Has("before_header") {
		for _, side := range []string{"before", "after"} {
			r.Diff[0].Dict(side).Set("path", p.path)
		}
	}
	path := p.subject.Path
	switch p.state {
	case "absent":
		r.Return("path", path, "state", "absent")
	case "link", "hard":
		path = p.path
		if r.Return("dest", path, "src", nil); f.Src != "" || p.link.target != "" && f.Follow && p.link.inode != nil {
			r.Return("src", p.link.target)
		}
	case "touch":
		path = p.path
		r.Return("dest", path)
	default:
		r.Return("path", path)
	}
	r.ReturnFile(path)
}
