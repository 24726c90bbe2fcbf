package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/value"
)

type file struct {
	Path    string `arg:"path,required,path" aliases:"dest,name" doc:"The path to manage."`
	State   string `arg:"state" choices:"absent,directory,file,hard,link,touch" doc:"What should be there. file never creates one; touch does. The default is what is there now."`
	Src     string `arg:"src,path" doc:"What a link points to."`
	Force   bool   `arg:"force" default:"false" doc:"Make a link even if its target is missing, or a file is in its place."`
	Follow  bool   `arg:"follow" default:"true" doc:"Apply the attributes to what a link leads to."`
	Recurse bool   `arg:"recurse" default:"false" doc:"Apply the attributes to everything inside a folder too."`
	module.Attributes
	times
	// Action plugins from collections pass these: the name to take in a folder, and a request only to look.
	Basename string `arg:"_original_basename"`
	Peek     bool   `arg:"_diff_peek"`
}

// place is what the file module finds.
type place struct {
	// state and path are the parameters, with what they leave open filled in from the host.
	state, path string
	// at is what is at the path, and subject what the attributes apply to: the same, or where a link leads.
	at, subject *module.File
	stamps      stamps
	// inside is what differs within a folder, under recurse.
	inside []module.Difference
	link   link
}

func (f file) options() module.FileOptions { return module.FileOptions{Attributes: f.Attributes} }

func (f file) Read(host *module.Reader) (*place, error) {
	p, err := f.locate(host)
	if err != nil {
		return nil, err
	}
	switch {
	case f.Peek:
		start := make([]byte, 8192)
		if content, err := os.Open(p.at.Abs()); err == nil {
			n, _ := content.Read(start) // what cannot be read does not look binary
			content.Close()
			host.Return("appears_binary", slices.Contains(start[:n], 0))
		}
		p.subject = p.at
		return p, nil
	case f.Recurse && p.state != "directory":
		return nil, module.Failf("recurse option requires state to be 'directory'").With("path", f.Path)
	case f.Src != "" && p.state != "link" && p.state != "hard":
		return nil, module.Failf("src option requires state to be 'link' or 'hard'").With("path", f.Path)
	}
	if p.subject = p.at; p.state == "absent" {
		return p, nil
	}
	unset := "preserve"
	if p.state == "touch" {
		unset = "now"
	}
	if p.stamps, err = f.stamps(host, unset); err != nil {
		return nil, err
	}
	switch {
	case p.state == "link" || p.state == "hard":
		err = f.readLink(host, p)
	case f.Follow && p.at.Inode.IsLink():
		p.subject, err = host.FollowedFile(p.path, f.options())
	}
	if err == nil && f.Recurse && p.subject.Inode.IsDir() {
		err = f.readInside(host, p, p.subject.Path, []*module.Inode{p.subject.Inode})
	}
	return p, err
}

func (f file) locate(host *module.Reader) (*place, error) {
	p := &place{state: f.State, path: f.Path}
	if name := cmp.Or(f.Basename, f.Src); name != "" && f.State != "link" && f.State != "absent" && host.IsDir(f.Path) {
		p.path = join(f.Path, filepath.Base(name))
	}
	var err error
	if p.at, err = host.File(p.path, f.options()); errors.Is(err, fs.ErrPermission) && f.State == "absent" {
		host.Warnf("Insufficient permissions to access %s. Treating as absent.", p.path)
		p.at, err = &module.File{Path: p.path}, nil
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
func (f file) readInside(host *module.Reader, p *place, dir string, above []*module.Inode) error {
	entries, err := os.ReadDir(host.Abs(dir))
	if err == nil {
		err = unix.Access(host.Abs(dir), unix.X_OK)
	}
	if errors.Is(err, fs.ErrPermission) && f.opens(above[len(above)-1], host) {
		p.inside = append(p.inside, module.About(dir, module.Needs("inside not seen until it is opened", module.Func(func(host *module.Host) error {
			later := &place{stamps: p.stamps}
			if err := f.readInside(host.Reader, later, dir, []*module.Inode{nil}); err != nil {
				return err
			}
			return host.Apply(later.inside)
		})))...)
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		paths := []string{join(dir, entry.Name())}
		if f.Follow && entry.Type() == fs.ModeSymlink {
			paths = append(paths, host.RealPath(paths[0]))
		}
		for _, path := range paths {
			inner, err := host.File(path, f.options())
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
				err = f.readInside(host, p, path, append(above, inner.Inode))
			}
			if err != nil {
				return err
			}
		}
	}
	return host.Context().Err()
}

// opens reports whether the declared mode is about to change a folder's, and so may let the task into it.
func (f file) opens(dir *module.Inode, host *module.Reader) bool {
	if dir == nil || f.Mode == nil {
		return false
	}
	perm, err := module.ApplyMode(f.Mode, dir.Perm(), true, host.Umask)
	return err == nil && perm != dir.Perm()
}

// settle compares the attributes and times of something that stays what it is.
func (p *place) settle(f *module.File) ([]module.Difference, error) {
	differences, err := f.CompareAttributes()
	if err != nil || !f.Exists() {
		return nil, err
	}
	return append(differences, p.stamps.compare(f)...), nil
}

func (f file) Compare(p *place) ([]module.Difference, error) {
	if f.Peek {
		return nil, nil
	}
	if p.state == "absent" {
		return p.removal(), nil
	}
	settled, err := p.settle(p.subject)
	if failure, ok := errors.AsType[*module.Failure](err); ok {
		return nil, failure.With("path", p.path)
	} else if err != nil {
		return nil, err
	}
	path, found := p.subject.Path, p.subject.Inode.State()
	switch {
	case p.state == "link" || p.state == "hard":
		return f.compareLink(p, settled)
	case p.state == "touch" && found == "absent" && p.at.Exists():
		return nil, module.Failf("Error while updating modification or access time: %s is a link to %s: No such file or directory", p.path, path).With("path", p.path)
	case p.state == "touch" && found == "absent":
		return p.becomes("touch", touch(path, module.Steps(setAttributes(path, f.Attributes), p.stamps.set(path)))), nil
	case p.state == "directory" && found == "absent":
		return p.becomes("directory", makeFolders(path, f.Attributes, p.stamps)), nil
	case p.state == "directory" && found != "directory":
		return nil, module.Failf("%s already exists as a %s", path, found).With("path", path)
	case p.state == "file" && found != "file" && found != "hard":
		return nil, module.Failf("file (%s) is %s, cannot continue", path, found).With("path", path, "state", found)
	}
	return append(settled, p.inside...), nil
}

// becomes is the difference of a path that must turn into another kind of thing.
func (p *place) becomes(state string, action module.Action) []module.Difference {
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
	differences := p.becomes("absent", module.Func(func(host *module.Host) error {
		// With a final slash, a link to a folder would stand for the folder, and its content would be lost.
		if bare, _ := host.Lstat(strings.TrimRight(p.path, "/")); p.at.Inode.IsDir() && !bare.IsDir() {
			return module.Failf("Refusing to remove %s: it is the root, or a link written with a final slash.", p.path)
		}
		return os.RemoveAll(host.Abs(p.path))
	}))
	if diff := differences[0].Diff; p.at.Inode.IsDir() {
		differences[0].Diff = func() *value.Dict {
			d := diff()
			d.Dict("before").Set("path_content", contentOf(p.at))
			return d
		}
	}
	return differences
}

func contentOf(dir *module.File) *value.Dict {
	var folders, others []string
	entries, _ := Walk(dir.Abs(), false) // removing reports what cannot be read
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

// touch makes an empty file, which does not stay if it cannot be given its attributes.
func touch(path string, dress module.Action) module.Action {
	return module.Func(func(host *module.Host) error {
		f, err := os.OpenFile(host.Abs(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return dress.Do(host) // another host's task, delegated here, was first
		} else if err != nil {
			return module.Failf("Error, could not touch target: %w", err).With("path", path)
		}
		if err = cmp.Or(f.Close(), dress.Do(host)); err != nil {
			os.Remove(f.Name())
		}
		return err
	})
}
