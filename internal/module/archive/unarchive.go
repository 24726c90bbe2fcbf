// Package archive holds unarchive, which reads tar and zip files itself: that lets it say exactly what differs, and
// keep every write inside dest.
package archive

import (
	"archive/tar"
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/module"
	"github.com/muster/muster/internal/module/param"
	"github.com/muster/muster/internal/module/web"
)

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{module.NewResource[unarchive]("unarchive", "Unpack a tar or zip archive into a folder.")}
}

type unarchive struct {
	Src           string   `arg:"src,required,path" doc:"The archive. With remote_src it may be a URL."`
	Dest          string   `arg:"dest,required,path" doc:"The folder to unpack into, which must exist."`
	RemoteSrc     *bool    `arg:"remote_src" doc:"src is on the host."`
	Copy          *bool    `arg:"copy" doc:"The opposite of remote_src."`
	Creates       string   `arg:"creates,path" doc:"Do nothing if this path exists."`
	Include       []string `arg:"include" doc:"The only members to take, as names or globs."`
	Exclude       []string `arg:"exclude" doc:"Members to leave out, as names or globs."`
	ExtraOpts     []string `arg:"extra_opts" doc:"Options as for tar or unzip, such as --strip-components, --transform and -j."`
	KeepNewer     bool     `arg:"keep_newer" default:"false" doc:"Leave files that are newer than the archive's."`
	ListFiles     bool     `arg:"list_files" default:"false" doc:"Return the members' names."`
	ValidateCerts bool     `arg:"validate_certs" default:"true" doc:"Check the server's certificate, where src is a URL."`
	Decrypt       bool     `arg:"decrypt" default:"true" doc:"Decrypt an archive on the controller that is a vault."`
	BufferSize    int      `arg:"io_buffer_size" doc:"Has no effect."`
	module.Attributes
	// Missing is why the controller has no archive to offer.
	Missing string `arg:"_missing"`
}

func (unarchive) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"include", "exclude"}, {"copy", "remote_src"}}}
}

// plan is what unarchive finds.
type plan struct {
	unarchive
	selection
	source
	host *module.Reader
	// root is dest with its links resolved.
	root string
	// listed has the names as they are in the archive, and members what goes into dest, in order.
	listed  []string
	members []*member
	byName  map[string]*member
}

// member is one thing that belongs in dest.
type member struct {
	*tar.Header
	name, linked string // from dest: its own, and what it is a hard link to
	index        int    // in the archive, or -1 for a folder that is only implied
	attributes   module.Attributes
	differences  []module.Difference
	// stale says that it must be unpacked, and not only be given its attributes.
	stale bool
}

func (u unarchive) Read(host *module.Reader) (*plan, error) {
	if u.Creates != "" && host.Exists(u.Creates) {
		host.Return("skipped", true, "msg", "skipped, since "+u.Creates+" exists")
		return &plan{}, nil
	}
	if !host.IsDir(u.Dest) {
		return nil, module.Failf("dest '%s' must be an existing dir", u.Dest)
	}
	if !path.IsAbs(u.Dest) {
		host.Warnf("dest '%s' is taken from the task's folder. Give an absolute path.", u.Dest)
	}
	p := &plan{unarchive: u, host: host, root: host.RealPath(u.Dest), byName: map[string]*member{}}
	p.include, p.exclude = u.Include, u.Exclude
	if err := p.readOptions(u.ExtraOpts); err != nil {
		return nil, err
	}
	local, err := u.obtain(host)
	if err != nil {
		return nil, err
	}
	if p.source, err = identify(host, local); err != nil {
		return nil, err
	}
	index := -1
	err = p.each(func(header *tar.Header, content io.Reader) error {
		index++
		return cmp.Or(host.Context().Err(), p.consider(index, header, content))
	})
	if _, ok := errors.AsType[damaged](err); ok {
		return nil, module.Failf("Failed to find handler for %q. It is not a whole tar or zip archive: %w", u.Src, err)
	}
	for _, pattern := range p.include {
		if err == nil && !slices.ContainsFunc(p.listed, func(name string) bool { return covers(pattern, name) }) {
			err = module.Failf("%s: Not found in archive", pattern)
		}
	}
	return p, err
}

// obtain returns the archive's path on the host.
func (u unarchive) obtain(host *module.Reader) (string, error) {
	inode, _ := host.Stat(u.Src)
	switch {
	case u.Missing != "":
		return "", module.Failf("%s", u.Missing)
	case len(host.Payloads()) > 0:
		f, err := scratchFile(host)
		if err != nil {
			return "", err
		}
		return f.Name(), cmp.Or(module.CopyPayload(f, host.Payloads()[0]), f.Close())
	case inode == nil && strings.Contains(u.Src, "://"):
		return web.Download(host, u.Src, u.ValidateCerts)
	case inode == nil:
		return "", module.Failf("Source '%s' does not exist", u.Src)
	case inode.Size == 0:
		return "", module.Failf("Invalid archive '%s', the file is 0 bytes", u.Src)
	}
	return host.Abs(u.Src), nil
}

func (p *plan) consider(index int, header *tar.Header, content io.Reader) (err error) {
	if !p.takes(header.Name) {
		return nil
	}
	p.listed = append(p.listed, header.Name)
	m := &member{Header: header, index: index}
	if m.name, err = p.rename(header.Name); m.name == "" || p.junkPaths && m.Typeflag == tar.TypeDir {
		return err
	}
	switch m.Typeflag {
	case tar.TypeLink:
		if m.linked, err = p.rename(header.Linkname); err != nil {
			return err
		}
	case tar.TypeGNUSparse:
		m.Typeflag = tar.TypeReg
	case tar.TypeReg, tar.TypeDir, tar.TypeSymlink:
	default:
		return module.Failf("%s is a device or a pipe, which muster does not unpack. Leave it out with exclude.", header.Name)
	}
	for dir := path.Dir(m.name); dir != "."; dir = path.Dir(dir) {
		if above := p.byName[dir]; above != nil && above.Typeflag != tar.TypeDir {
			return module.Failf("Refusing to unpack %s through %s, which the archive makes a link or a file.", header.Name, dir)
		} else if above == nil && path.Dir(dir) == "." {
			// As in Ansible, a top folder gets the declared attributes even if the archive only implies it.
			implied := &member{Header: &tar.Header{Typeflag: tar.TypeDir}, name: dir, index: -1, attributes: p.Attributes}
			if err := p.add(implied, nil); err != nil {
				return err
			}
		}
	}
	if m.attributes, err = p.attributesOf(header); err != nil {
		return err
	}
	return p.add(m, content)
}

// attributesOf returns the declared attributes, with the archive's where none were declared.
func (p *plan) attributesOf(header *tar.Header) (module.Attributes, error) {
	a, isDir, privileged := p.Attributes, header.Typeflag == tar.TypeDir, os.Geteuid() == 0
	perm, zipped := uint32(header.Mode)&0o7777, p.handler == "ZipArchive"
	switch {
	case header.Mode == noMode && isDir:
		perm = 0o777 &^ p.host.Umask()
	case header.Mode == noMode:
		perm = 0o666 &^ p.host.Umask()
	case p.ownMode || !privileged && !zipped:
		perm &= 0o777 &^ p.host.Umask()
	}
	var err error
	if a.Mode != nil {
		perm, err = module.ApplyMode(a.Mode, perm, isDir, p.host.Umask)
	}
	if a.Mode = int64(perm); !privileged || zipped || p.ownOwner {
		return a, err
	}
	owner, group := strconv.Itoa(header.Uid), strconv.Itoa(header.Gid)
	if known, _ := p.host.User(header.Uname); known != nil {
		owner = header.Uname
	}
	if known, _ := p.host.Group(header.Gname); known != nil {
		group = header.Gname
	}
	a.Owner, a.Group = cmp.Or(a.Owner, owner), cmp.Or(a.Group, group)
	return a, err
}

// add compares a member with what is in its place. Of two with one name, the later counts.
func (p *plan) add(m *member, content io.Reader) error {
	inside, err := p.resolve(m)
	if err != nil {
		return err
	}
	f, err := p.host.File(path.Join(p.root, inside), module.FileOptions{Attributes: m.attributes})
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
	case f.Exists() && m.Typeflag != tar.TypeDir && (p.keepOld || p.KeepNewer && modified(f).After(m.ModTime)):
		m.differences = nil
	case what != "":
		m.stale, m.differences = true, []module.Difference{{What: what}}
	}
	for i := range m.differences {
		m.differences[i].Subject, m.differences[i].Action = m.name, nil
	}
	return err
}

// resolve returns a member's path from dest, past the links that dest already has, which must stay inside it.
func (p *plan) resolve(m *member) (string, error) {
	full := path.Join(p.root, m.name)
	resolved := path.Join(p.host.RealPath(path.Dir(full)), path.Base(full))
	if m.Typeflag == tar.TypeDir && p.host.IsDir(full) {
		resolved = p.host.RealPath(full)
	}
	inside, ok := strings.CutPrefix(resolved+"/", strings.TrimSuffix(p.root, "/")+"/")
	if !ok {
		return "", module.Failf("Refusing to unpack %s, because a link in dest leads it to %s.", m.name, resolved)
	}
	return path.Clean(inside), nil
}

func modified(f *module.File) time.Time { return time.Unix(f.Inode.Mtim.Unix()) }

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
		target, _ := os.Readlink(f.Path) // empty unless it is a link
		same = target == m.Linkname
	case m.Typeflag == tar.TypeLink:
		other, _ := p.host.Lstat(path.Join(p.root, m.linked))
		original := p.byName[m.linked]
		same = other.Same(f.Inode) && (original == nil || !original.stale)
	case f.Inode.IsRegular() && f.Inode.Size == m.Size:
		have, _ := p.host.Checksum(f.Path, sha1.New()) // what cannot be read is replaced
		if same = have == hex.EncodeToString(digest.Sum(nil)); same && modified(f).Unix() != m.ModTime.Unix() {
			return "mtime", nil
		}
	}
	if same {
		return "", nil
	}
	return "content", nil
}

func (unarchive) Compare(p *plan) ([]module.Difference, error) {
	var differences []module.Difference
	for _, m := range p.members {
		differences = append(differences, m.differences...)
	}
	return module.Together(module.Func(p.extract), differences), nil
}

func (u unarchive) Report(r *module.Report[*plan]) {
	if r.Before.handler == "" {
		return
	}
	r.Return("handler", r.Before.handler, "dest", u.Dest, "src", u.Src)
	if r.ReturnFile(u.Dest); u.ListFiles {
		r.Return("files", r.Before.listed)
	}
}
