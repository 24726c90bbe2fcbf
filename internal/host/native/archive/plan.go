package archive

import (
	"archive/tar"
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"io"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

// plan is what unarchive finds.
type plan struct {
	unarchive
	selection
	source
	task *module.Task
	// root is dest with its links resolved.
	root string
	// listed has the names as they are in the archive, and members what goes into dest, in order.
	listed  []string
	members []*member
	byName  map[string]*member
	// tool is the host's tar or unzip. byTool says that it does the unpacking, and toolFound is what it says differs.
	tool      string
	byTool    bool
	toolFound []module.Difference
}

// member is one thing that belongs in dest.
type member struct {
	*tar.Header
	name, linked string // from dest: its own, and what it is a hard link to
	index        int    // in the archive, or -1 for a folder that is only implied
	attributes   fileattr.Attributes
	differences  []module.Difference
	// stale says that it must be unpacked, and not only be given its attributes.
	stale bool
	// kept says that what is in its place stays as it is, but for the declared attributes.
	kept bool
}

func (p *plan) consider(index int, header *tar.Header, content io.Reader) (err error) {
	if !p.takes(header.Name) {
		return nil
	}
	p.listed = append(p.listed, header.Name)
	m := &member{Header: header, index: index}
	if m.name, err = p.rename(header.Name); err != nil || p.junkPaths && m.Typeflag == tar.TypeDir {
		return err
	} else if m.name == "" { // as in Ansible, dest stands for a member whose whole name is stripped
		return p.addDeclared(".")
	}
	switch m.Typeflag {
	case tar.TypeLink:
		if m.linked, err = p.rename(header.Linkname); err != nil {
			return err
		}
	case tar.TypeSymlink:
		if m.Linkname, err = p.transformed(header.Linkname, true); err != nil {
			return err
		}
	case tar.TypeGNUSparse:
		m.Typeflag = tar.TypeReg
	case tar.TypeReg, tar.TypeDir:
	default:
		return errForTool // a device or a pipe
	}
	for dir := path.Dir(m.name); dir != "."; dir = path.Dir(dir) {
		if above := p.byName[dir]; above != nil && above.Typeflag != tar.TypeDir {
			return fail.Errorf("Refusing to unpack %s through %s, which the archive makes a link or a file.", header.Name, dir)
		} else if above == nil && path.Dir(dir) == "." {
			// As in Ansible, a top folder gets the declared attributes even if the archive only implies it.
			implied := &member{Header: &tar.Header{Typeflag: tar.TypeDir}, name: dir, index: -1, attributes: p.Attributes}
			if err := p.add(implied, nil); err != nil {
				return err
			}
		}
	}
	if m.attributes, err = p.attributesOf(m); err != nil {
		return err
	}
	return p.add(m, content)
}

// attributesOf returns the declared attributes, with the archive's where none were declared.
func (p *plan) attributesOf(m *member) (fileattr.Attributes, error) {
	header := m.Header
	a, isDir, privileged := p.Attributes, header.Typeflag == tar.TypeDir, p.task.Host.Env().UID() == 0
	perm, zipped := uint32(header.Mode)&0o7777, p.zipped()
	switch {
	case header.Mode == noMode && isDir:
		perm = 0o777 &^ p.task.Host.Env().Umask()
	case header.Mode == noMode:
		perm = 0o666 &^ p.task.Host.Env().Umask()
	case p.ownMode || !privileged && !zipped:
		perm &= 0o777 &^ p.task.Host.Env().Umask()
	}
	if isDir && zipped { // unzip leaves a new folder the setgid bit that it inherits
		perm |= p.inherited(m.name) & unix.S_ISGID
	}
	uid, gid := p.task.Host.Env().UID(), p.task.Host.Env().GID()
	if privileged && !zipped && !p.ownOwner {
		uid, gid = p.ownerOf(header)
		a.Owner, a.Group = cmp.Or(a.Owner, new(strconv.FormatInt(uid, 10))), cmp.Or(a.Group, new(strconv.FormatInt(gid, 10)))
	}
	if !isDir && perm != fileattr.HandedOver(perm) { // no program gains the right to run as its new owner
		if f, err := p.task.File(p.root, act.FileOptions{Attributes: p.Attributes}); err != nil || f.TakenFrom(uid, gid) {
			perm = fileattr.HandedOver(perm)
		}
	}
	var err error
	if fileattr.DeclaredMode(a.Mode) != nil {
		perm, err = fileattr.ApplyMode(a.Mode, perm, isDir, p.task.Host.Env().Umask)
	}
	a.Mode = int64(perm)
	return a, err
}

// ownerOf goes by the names in the archive where the host knows them, as tar does.
func (p *plan) ownerOf(header *tar.Header) (uid, gid int64) {
	uid, gid = int64(header.Uid), int64(header.Gid)
	if known, _ := inspect.FindUser(p.task.Host, header.Uname); known != nil {
		uid = known.UID
	}
	if known, _ := inspect.FindGroup(p.task.Host, header.Gname); known != nil {
		gid = known.GID
	}
	return uid, gid
}

// inherited returns the mode of the nearest folder above a member that exists.
func (p *plan) inherited(name string) uint32 {
	for dir := path.Dir(path.Join(p.root, name)); ; dir = path.Dir(dir) {
		if inode, _ := p.task.Host.Stat(dir); inode != nil {
			return inode.Perm()
		}
	}
}

// add compares a member with what is in its place. Of two with one name, the later counts.
func (p *plan) add(m *member, content io.Reader) error {
	inside, err := p.resolve(m)
	if err != nil {
		return err
	}
	inode, _ := p.task.Host.Lstat(path.Join(p.root, inside)) // File reports what is wrong
	newer := inode != nil && p.KeepNewer && inode.Modified().After(m.ModTime)
	kept := inode != nil && (p.keepOld || newer)
	if m.Typeflag == tar.TypeDir {
		kept = inode.IsDir() && (p.keepOld || p.keepFolders || p.KeepNewer || p.zipped())
	}
	if m.kept = kept; kept {
		m.attributes = p.Attributes
	}
	f, err := p.task.File(path.Join(p.root, inside), act.FileOptions{Attributes: m.attributes})
	if err != nil {
		return err
	}
	if earlier := p.byName[m.name]; earlier != nil {
		earlier.stale, earlier.differences = false, nil
	}
	p.members, p.byName[m.name] = append(p.members, m), m
	if m.differences, err = f.CompareAttributes(); err != nil {
		return err
	}
	what, err := p.staleness(m, f, content)
	switch {
	case kept && newer && p.zipped() && m.Typeflag != tar.TypeDir:
		m.differences = nil
	case kept && what != "":
		// Ansible goes by what differs before it unpacks, and handlers wait for that change.
		m.differences = append(m.differences, module.Difference{What: "differs, and is kept"})
	case what != "":
		m.stale, m.differences = true, []module.Difference{{What: what}}
	}
	m.note(m.differences)
	return err
}

// note gives a member its differences, which unpacking removes all at once.
func (m *member) note(differences []module.Difference) {
	m.differences = differences
	for i := range differences {
		differences[i].Subject, differences[i].Action = m.name, nil
	}
}

// resolve returns a member's path from dest, past the links that dest already has, which must stay inside it.
func (p *plan) resolve(m *member) (string, error) {
	return act.Inside(p.task.Host, p.root, m.name, m.Typeflag == tar.TypeDir)
}

// staleness says why a member has to be unpacked, or "".
func (p *plan) staleness(m *member, f *module.File, content io.Reader) (string, error) {
	digest := sha1.New()
	if m.Typeflag == tar.TypeReg { // read in any case, so that damage is found before anything is written
		if _, err := io.Copy(digest, content); err != nil {
			return "", damaged{err}
		}
	}
	var same bool
	switch {
	case !f.Exists():
		return "created", nil
	case m.Typeflag == tar.TypeDir:
		same = f.Inode.IsDir()
	case m.Typeflag == tar.TypeSymlink:
		target, _ := p.task.Host.Readlink(f.Path) // empty unless it is a link
		same = target == m.Linkname
	case m.Typeflag == tar.TypeLink:
		other, _ := p.task.Host.Lstat(path.Join(p.root, m.linked))
		original := p.byName[m.linked]
		same = other.Same(f.Inode) && (original == nil || !original.stale)
	case f.Inode.IsRegular() && f.Inode.Size == m.Size:
		have, _ := inspect.Checksum(p.task.Host, f.Path, sha1.New()) // what cannot be read is replaced
		if same = have == hex.EncodeToString(digest.Sum(nil)); same && f.Inode.Modified().Unix() != m.ModTime.Unix() {
			return "mtime", nil
		}
	}
	if same {
		return "", nil
	}
	return "content", nil
}
