package files

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

func (c copier) readRemoteTree(task *module.Task, perm int64) (_ *delivery, err error) {
	contentOnly := strings.HasSuffix(c.Src, "/")
	if c.Tree, err = Walk(task.Host, c.Src, c.LocalFollow != nil && *c.LocalFollow); err != nil {
		return nil, err
	}
	if c.Mode != nil && c.Mode != "preserve" {
		if _, err := fileattr.ApplyMode(c.Mode, 0, true, task.Host.Env().Umask); err != nil {
			return nil, err
		}
	}
	if c.topPerm, c.topMode = perm, c.Mode; c.Mode == "preserve" {
		c.topMode = perm
	}
	var above []module.Difference
	switch isDir, slashed := inspect.IsDir(task.Host, c.Dest), strings.HasSuffix(c.Dest, "/"); {
	case !contentOnly && (isDir || slashed):
		// The folder goes into another, such as /opt, whose mode is not the task's to change.
		if !isDir {
			above = module.About(c.Dest, module.Created(act.MakeFolder{Path: c.Dest, Attributes: c.folderAttributes(nil)}))
		}
		c.Dest = join(c.Dest, filepath.Base(c.Src))
	case !contentOnly || slashed: // dest is not the source's copy, but the folder that takes it
		c.topPerm, c.Tree = nil, Rooted(c.Src, perm, c.Tree)
	}
	d, err := c.readTree(task)
	if err == nil {
		d.differences = append(above, d.differences...)
	}
	return d, err
}

// Rooted puts a tree under the name of its folder, unless that was written with a final slash.
func Rooted(src string, perm int64, tree []Entry) []Entry {
	if strings.HasSuffix(src, "/") {
		return tree
	}
	name := filepath.Base(src)
	for i := range tree {
		tree[i].Path = join(name, tree[i].Path)
	}
	return append([]Entry{{Path: name, Kind: "directory", Perm: perm}}, tree...)
}

func (c copier) readTree(task *module.Task) (*delivery, error) {
	d := &delivery{}
	var err error
	if d.differences, err = c.treeTop(task); err != nil {
		return nil, err
	}
	// New folders get their attributes last and innermost first, since those may shut out the user who is copying.
	var closing act.Steps
	// As in Ansible, a folder that exists and only leads to files from the controller, such as etc, is not the task's.
	passed := map[string]bool{}
	for _, entry := range c.Tree {
		for dir := filepath.Dir(entry.Path); entry.Kind == "file" && !c.RemoteSrc && !passed[dir]; dir = filepath.Dir(dir) {
			passed[dir] = true
		}
	}
	for _, entry := range c.Tree {
		path := join(c.Dest, entry.Path)
		var differences []module.Difference
		switch entry.Kind {
		case "file":
			differences, err = c.treeFile(task, path, entry)
		case "link":
			differences, err = c.treeLink(task, path, entry)
		case "directory":
			if inspect.IsDir(task.Host, path) {
				if !passed[entry.Path] {
					differences, err = c.treeFolder(task, path)
				}
				break
			}
			var perm any
			if c.RemoteSrc {
				perm = entry.Perm
			}
			differences = module.Created(act.MakeFolder{Path: path})
			closing = append(closing, act.SetAttributes{Path: path, Attributes: c.folderAttributes(perm)})
		}
		if err = cmp.Or(err, task.Context().Err()); err != nil {
			return nil, err
		}
		d.differences = append(d.differences, module.About(path, differences)...)
	}
	if slices.Reverse(closing); len(closing) > 0 {
		d.differences = module.Then(d.differences, closing)
	}
	return d, nil
}

// treeTop compares dest itself. With remote_src, as in Ansible, it is dest that mode applies to, and not the files.
func (c copier) treeTop(task *module.Task) ([]module.Difference, error) {
	attributes := c.folderAttributes(nil)
	if attributes.Mode = nil; c.DirectoryMode == nil {
		attributes.Mode = c.topMode
	}
	top, err := task.FollowedFile(c.Dest, act.FileOptions{Attributes: attributes})
	if err != nil {
		return nil, err
	}
	differences, err := top.CompareAttributes()
	switch {
	case !top.Exists():
		differences = module.Created(act.Steps{act.MakeFolder{Path: c.Dest, Attributes: c.folderAttributes(c.topPerm)}, act.SetAttributes{Path: c.Dest, Attributes: attributes}})
	case !top.Inode.IsDir():
		err = fail.Errorf("%s is not a folder, so a folder cannot be copied into it.", c.Dest)
	case !c.RemoteSrc:
		differences = nil
	}
	return module.About(c.Dest, differences), err
}

func (c copier) treeFile(task *module.Task, path string, entry Entry) ([]module.Difference, error) {
	attributes := c.Attributes
	if inode, _ := task.Host.Lstat(path); c.Mode == "preserve" || c.RemoteSrc && inode == nil {
		attributes.Mode = entry.Perm
	} else if c.RemoteSrc {
		attributes.Mode = nil
	}
	c.modified = entry.Modified
	f, err := c.open(task, path, attributes)
	if err != nil || c.spares(task.Host, f) {
		return nil, err
	}
	if c.Mode != "preserve" && c.RemoteSrc && !f.Exists() && f.GivenAway() { // no program gains the right to run as its new owner
		f.Mode = int64(fileattr.HandedOver(uint32(entry.Perm)))
	}
	return f.CompareContent(entry.Content)
}

// treeFolder compares the owner, group and label of a folder that exists. Its mode stays.
func (c copier) treeFolder(task *module.Task, path string) ([]module.Difference, error) {
	attributes := c.folderAttributes(nil)
	attributes.Mode = nil
	f, err := task.FollowedFile(path, act.FileOptions{Attributes: attributes})
	if err != nil {
		return nil, err
	}
	return f.CompareAttributes()
}

func (c copier) treeLink(task *module.Task, path string, entry Entry) ([]module.Difference, error) {
	attributes := fileattr.Attributes{Owner: c.Owner, Group: c.Group}
	f, err := task.File(path, act.FileOptions{Attributes: attributes})
	if err != nil || f.Exists() && !c.Force {
		return nil, err
	}
	current, _ := task.Host.Readlink(path) // empty unless it is a link
	if current == entry.Target {
		return f.CompareAttributes()
	}
	relink := act.Steps{act.Link{Found: f.Found, Target: entry.Target}, act.SetAttributes{Path: path, Attributes: attributes}}
	return module.Attribute("src", current, &entry.Target, relink), nil
}
