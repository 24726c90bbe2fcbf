package files

import (
	"path/filepath"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
)

// link is what the file module finds out for the states link and hard.
type link struct {
	// target is what the link should hold, and current what a symbolic one holds now.
	target, current string
	// resolved is the target's path from the task's folder, and inode what is there.
	resolved string
	inode    *inspect.Inode
	// occupied says that a folder with something in it is in the link's place.
	occupied bool
}

func (f file) readLink(task *module.Task, p *place) (err error) {
	l := &p.link
	l.current, _ = task.Host.Readlink(p.path) // empty unless it is a link
	if l.target = f.Src; l.target == "" && p.state == "link" {
		l.target = l.current
	}
	if l.resolved = l.target; p.state == "link" {
		dir, _ := filepath.Split(p.path)
		l.resolved = join(dir, l.target)
	}
	l.inode, _ = task.Host.Stat(l.resolved) // a target that cannot be seen counts as missing
	if p.at.Inode.IsDir() {
		entries, err := task.Host.ReadDir(p.path)
		l.occupied = err != nil || len(entries) > 0
	}
	if p.state == "link" && f.Follow && l.target != "" {
		if p.subject, err = task.FollowedFile(l.resolved, f.options()); l.inode == nil {
			p.subject, err = module.Unseen(l.resolved), nil
			if f.Force {
				task.Warnf("Cannot set fs attributes on a non-existent symlink target. follow should be set to False to avoid this.")
			}
		}
	}
	return err
}

func (f file) compareLink(p *place, settled []module.Difference) ([]module.Difference, error) {
	l, found := p.link, p.at.Inode.State()
	dress := act.Steps{act.SetAttributes{Path: p.path, Attributes: f.Attributes}, act.SetTimes{Path: p.path, Times: p.stamps}}
	if p.state == "hard" {
		refuse := func(msg string) error { return fail.Errorf("%s", msg).With("dest", p.path, "src", f.Src) }
		switch {
		case f.Src == "" && found != "hard":
			return nil, fail.Errorf("src is required for creating new hardlinks")
		case f.Src == "" || l.inode.Same(p.at.Inode):
			return settled, nil
		case l.inode == nil:
			return nil, refuse("src does not exist")
		case found == "hard" && !f.Force:
			return nil, refuse("Cannot link, different hard link exists at destination")
		case (found == "file" || found == "directory") && !f.Force:
			return nil, refuse("Cannot link, " + found + " exists at destination")
		}
		return p.becomes("hard", act.Steps{act.Link{Found: p.at.Found, Target: f.Src, Hard: true}, dress}), nil
	}
	switch {
	case l.target == "":
		return nil, fail.Errorf("src is required for creating new symlinks")
	case l.inode == nil && !f.Force && f.Src != "":
		return nil, fail.Errorf("src file does not exist, use 'force=yes' if you really want to create the link: %s", l.resolved).
			With("path", p.path, "src", f.Src)
	case found == "link" && l.current == l.target:
		return settled, nil
	case found != "link" && found != "absent" && !f.Force:
		return nil, fail.Errorf("refusing to convert from %s to symlink for %s", found, p.path).With("path", p.path)
	case l.occupied:
		return nil, fail.Errorf("the directory %s is not empty, refusing to convert it", p.path).With("path", p.path)
	}
	action := act.Steps{act.Link{Found: p.at.Found, Target: l.target}}
	if !f.Follow {
		action, settled = append(action, dress...), nil
	}
	if found == "link" {
		return append(module.Attribute("src", l.current, &l.target, action), settled...), nil
	}
	return append(p.becomes("link", action), settled...), nil
}
