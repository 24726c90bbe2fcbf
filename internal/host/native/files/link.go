package files

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/muster/muster/internal/host/module"
)

// link is what the file module finds out for the states link and hard.
type link struct {
	// target is what the link should hold, and current what a symbolic one holds now.
	target, current string
	// resolved is the target's path from the task's folder, and inode what is there.
	resolved string
	inode    *module.Inode
	// occupied says that a folder with something in it is in the link's place.
	occupied bool
}

func (f file) readLink(host *module.Reader, p *place) (err error) {
	l := &p.link
	l.current, _ = os.Readlink(host.Abs(p.path)) // empty unless it is a link
	if l.target = f.Src; l.target == "" && p.state == "link" {
		l.target = l.current
	}
	if l.resolved = l.target; p.state == "link" {
		dir, _ := filepath.Split(p.path)
		l.resolved = join(dir, l.target)
	}
	l.inode, _ = host.Stat(l.resolved) // a target that cannot be seen counts as missing
	if p.at.Inode.IsDir() {
		entries, err := os.ReadDir(host.Abs(p.path))
		l.occupied = err != nil || len(entries) > 0
	}
	if p.state == "link" && f.Follow && l.target != "" {
		if p.subject, err = host.FollowedFile(l.resolved, f.options()); l.inode == nil {
			p.subject, err = &module.File{Path: l.resolved}, nil
			if f.Force {
				host.Warnf("Cannot set fs attributes on a non-existent symlink target. follow should be set to False to avoid this.")
			}
		}
	}
	return err
}

func (f file) compareLink(p *place, settled []module.Difference) ([]module.Difference, error) {
	l, found := p.link, p.at.Inode.State()
	dress := module.Steps(setAttributes(p.path, f.Attributes), p.stamps.set(p.path))
	if p.state == "hard" {
		refuse := func(msg string) error { return module.Failf("%s", msg).With("dest", p.path, "src", f.Src) }
		switch {
		case f.Src == "" && found != "hard":
			return nil, module.Failf("src is required for creating new hardlinks")
		case f.Src == "" || l.inode.Same(p.at.Inode):
			return settled, nil
		case l.inode == nil:
			return nil, refuse("src does not exist")
		case found == "hard" && !f.Force:
			return nil, refuse("Cannot link, different hard link exists at destination")
		case (found == "file" || found == "directory") && !f.Force:
			return nil, refuse("Cannot link, " + found + " exists at destination")
		}
		return p.becomes("hard", module.Steps(placeLink(p.at, func(host *module.Host, at string) error {
			return os.Link(host.RealPath(f.Src), at)
		}), dress)), nil
	}
	switch {
	case l.target == "":
		return nil, module.Failf("src is required for creating new symlinks")
	case l.inode == nil && !f.Force && f.Src != "":
		return nil, module.Failf("src file does not exist, use 'force=yes' if you really want to create the link: %s", l.resolved).
			With("path", p.path, "src", f.Src)
	case found == "link" && l.current == l.target:
		return settled, nil
	case found != "link" && found != "absent" && !f.Force:
		return nil, module.Failf("refusing to convert from %s to symlink for %s", found, p.path).With("path", p.path)
	case l.occupied:
		return nil, module.Failf("the directory %s is not empty, refusing to convert it", p.path).With("path", p.path)
	}
	action := symlink(p.at, l.target)
	if !f.Follow {
		action, settled = module.Steps(action, dress), nil
	}
	if found == "link" {
		return append(module.Attribute("src", l.current, &l.target, action), settled...), nil
	}
	return append(p.becomes("link", action), settled...), nil
}

func symlink(at *module.File, target string) module.Action {
	return placeLink(at, func(_ *module.Host, at string) error { return os.Symlink(target, at) })
}

// placeLink makes a link under another name and renames it, so that the path never leads nowhere.
func placeLink(at *module.File, create func(host *module.Host, path string) error) module.Action {
	return module.Func(func(host *module.Host) error {
		dir, _ := filepath.Split(at.Abs())
		staged := dir + ".muster-" + strconv.FormatUint(rand.Uint64(), 36)
		err := create(host, staged)
		if err == nil && at.Inode.IsDir() {
			err = os.Remove(at.Abs())
		}
		if err == nil {
			err = os.Rename(staged, at.Abs())
		}
		if os.Remove(staged); err != nil {
			return module.Failf("Error while linking: %s", module.Strerror(err)).With("path", at.Path)
		}
		return nil
	})
}
