package files

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"errors"
	"hash"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Destination holds the parameters that copy and template share.
type Destination struct {
	Dest          string `arg:"dest,required,path" doc:"Where it goes. A folder, or a path with a final slash, takes the source's name; the latter is made if missing."`
	Force         bool   `arg:"force" default:"true" doc:"Replace a file whose content differs. Without this, one that exists is left alone."`
	Follow        bool   `arg:"follow" default:"false" doc:"Write through a link at the destination, in place of replacing it."`
	DirectoryMode any    `arg:"directory_mode" doc:"The permissions of the folders that are made."`
	Checksum      string `arg:"checksum" doc:"The SHA-1 that the content must have."`
	fileattr.Attributes
	act.Safeguards
}

// copier is the copy module. The controller reads the source, unless it is on the host, and offers it as payloads.
type copier struct {
	Src         string `arg:"src" doc:"The file or folder to copy. With a final slash, only a folder's content is copied."`
	Content     any    `arg:"content" type:"raw" doc:"The text to write, in place of src. A list or mapping is written as JSON."`
	RemoteSrc   bool   `arg:"remote_src" default:"false" doc:"src is on the host."`
	LocalFollow *bool  `arg:"local_follow" doc:"Copy what the links in a source tree lead to. The default is true, and false with remote_src."`
	Decrypt     bool   `arg:"decrypt" default:"true" doc:"Decrypt source files that are vaults."`
	Destination
	// Tree lists a source folder. Without it the one payload is the file that Src names, or if none does, the content.
	Tree []Entry `arg:"_tree"`
	// Basename is the name to take in a folder, where an action plugin from a collection has put Src on the host.
	Basename string `arg:"_original_basename"`
	// modified is the time of a source on the host, which its copy gets too.
	modified time.Time
	// topPerm is the mode of a folder on the host, where Dest is its copy.
	topPerm any
	// topMode is what a copy on the host then makes of the mode of Dest.
	topMode any
}

// delivery is what copy finds.
type delivery struct {
	differences []module.Difference
	// file is the only file that is copied, or nil for a tree of several.
	file *module.File
	// large is the source, where its checksum is known only once the file has been written.
	large *large
	// source is what a single file is to hold, and top the folder that a tree on the host is copied to.
	source wire.Payload
	top    string
	// dest is the path of file, before a link is followed.
	dest string
	// spared says that file stays as it is, whatever it holds.
	spared bool
}

// written reports whether any content differs.
func (d *delivery) written() bool {
	return slices.ContainsFunc(d.differences, func(d module.Difference) bool { return d.What == "created" || d.What == "content" })
}

// Read compares the source with the destination, by checksum.
func (c copier) Read(task *module.Task) (*delivery, error) {
	c.Mode, c.DirectoryMode = fileattr.DeclaredMode(c.Mode), fileattr.DeclaredMode(c.DirectoryMode)
	switch payloads := task.Payloads(); {
	case c.RemoteSrc, c.Src != "" && c.Tree == nil && len(payloads) == 0:
		return c.readRemote(task)
	case c.Tree != nil:
		for i := range c.Tree {
			if c.Tree[i].Kind == "file" {
				c.Tree[i].Content, payloads = payloads[0], payloads[1:]
			}
		}
		d, err := c.readTree(task)
		if err == nil && len(task.Payloads()) == 1 {
			only := c.Tree[slices.IndexFunc(c.Tree, func(e Entry) bool { return e.Kind == "file" })]
			task.Return("checksum", only.Content.SHA1)
			d.file, err = c.open(task, join(c.Dest, only.Path), fileattr.Attributes{})
			if err == nil && c.spares(task.Host, d.file) {
				d.file = nil // the result then describes the tree
			}
		}
		return d, err
	case len(payloads) == 2:
		return c.readLarge(task, newLarge(payloads[0], payloads[1]))
	case len(payloads) != 1:
		return nil, fail.Errorf("src (or content) is required")
	default:
		return c.readFile(task, payloads[0])
	}
}

func (c copier) readRemote(task *module.Task) (*delivery, error) {
	c.Src = inspect.Expand(task.Host, c.Src)
	source, err := task.Host.Stat(c.Src)
	switch {
	case err == nil && source == nil:
		return nil, fail.Errorf("Source %s not found", c.Src)
	case err != nil || task.Host.Access(c.Src, unix.R_OK) != nil:
		return nil, fail.Errorf("Source %s not readable", c.Src)
	case source.IsDir() && c.Checksum != "":
		return nil, fail.Errorf("Source %s is a folder, so it cannot match the expected checksum.", c.Src)
	case source.IsDir():
		top := c.Dest
		if inspect.IsDir(task.Host, top) || strings.HasSuffix(top, "/") {
			_, name := filepath.Split(c.Src)
			top = join(top, name)
		}
		if !c.Force && inspect.Exists(task.Host, top) {
			return &delivery{top: top}, nil
		}
		d, err := c.readRemoteTree(task, int64(source.Perm()))
		if err == nil {
			d.top = top
		}
		return d, err
	case !source.IsRegular():
		return nil, fail.Errorf("Cannot copy invalid source '%s': not a file", c.Src)
	}
	if c.Mode == "preserve" {
		c.Mode = int64(source.Perm())
	}
	c.modified = source.Modified()
	measure := &Measure{Hash: sha1.New()}
	sum, err := inspect.Checksum(task.Host, c.Src, measure)
	if err != nil {
		return nil, err
	}
	content := inspect.Payload(task.Host, c.Src, measure.Length)
	content.SHA1 = sum
	return c.readFile(task, content)
}

// Measure is a hash that counts what it is given, since the files of /proc and /sys misstate their size.
type Measure struct {
	hash.Hash
	Length int64
}

func (m *Measure) Write(p []byte) (int, error) {
	m.Length += int64(len(p))
	return m.Hash.Write(p)
}

func (c copier) readFile(task *module.Task, content wire.Payload) (*delivery, error) {
	task.Return("checksum", content.SHA1)
	if c.Checksum != "" && c.Checksum != content.SHA1 {
		return nil, fail.Errorf("Copied file does not match the expected checksum. Transfer failed.").
			With("checksum", content.SHA1, "expected_checksum", c.Checksum)
	}
	d, err := c.readDest(task, func(f *module.File) ([]module.Difference, error) { return f.CompareContent(content) })
	if err == nil {
		d.source = content
	}
	return d, err
}

func (c copier) readLarge(task *module.Task, source *large) (d *delivery, err error) {
	if c.Checksum != "" {
		content := source.content
		if content.SHA1, err = source.ask(); err != nil {
			return nil, err
		}
		return c.readFile(task, content)
	}
	if d, err = c.readDest(task, func(f *module.File) ([]module.Difference, error) { return source.compare(task.Host, f) }); err == nil {
		d.large = source
	}
	return d, err
}

// readDest finds the one file that a copy is to make, and compares it unless it is to be left alone.
func (c copier) readDest(task *module.Task, compare func(*module.File) ([]module.Difference, error)) (*delivery, error) {
	d, dest := &delivery{}, c.Dest
	if isDir := inspect.IsDir(task.Host, dest); isDir || strings.HasSuffix(dest, "/") {
		if c.Src == "" {
			return nil, fail.Errorf("can not use content with a dir as dest")
		}
		if !isDir {
			d.differences = module.About(dest, module.Created(act.MakeFolder{Path: dest, Attributes: c.folderAttributes(nil)}))
		}
		dest = join(dest, filepath.Base(cmp.Or(c.Basename, c.Src)))
	} else if dir := filepath.Dir(dest); c.RemoteSrc && c.Src != "" && !inspect.Exists(task.Host, dir) {
		return nil, fail.Errorf("Destination directory %s does not exist", dir)
	}
	err := task.Host.Access(dest, unix.F_OK)
	if errors.Is(err, unix.ENOTDIR) && !inspect.Present(task.Host, dest) {
		return nil, fail.Errorf("Failed to get information on remote file (%s): %s", dest, fail.Strerror(err))
	}
	d.dest = dest
	if d.file, err = c.open(task, dest, c.Attributes); err != nil {
		return nil, err
	}
	if d.spared = c.spares(task.Host, d.file); d.spared {
		return d, nil
	}
	if !c.Force {
		task.DependOn(d.file) // one that appears meanwhile is spared too
	}
	differences, err := compare(d.file)
	d.differences = append(d.differences, differences...)
	return d, err
}

func (c copier) open(task *module.Task, path string, attributes fileattr.Attributes) (*module.File, error) {
	options := act.FileOptions{Attributes: attributes, Safeguards: c.Safeguards, Modified: c.modified}
	if c.Follow && inspect.Exists(task.Host, path) {
		return task.FollowedFile(path, options)
	}
	return task.File(path, options)
}

// spares reports whether a file stays as it is, whatever it holds. A link to nothing is no file where links are followed.
func (c copier) spares(host inspect.Reader, f *module.File) bool {
	return !c.Force && f.Exists() && (!c.Follow && !c.RemoteSrc || inspect.Exists(host, f.Path))
}

// folderAttributes returns the attributes of a new folder, which has a mode of its own.
func (c copier) folderAttributes(fallback any) fileattr.Attributes {
	attributes := c.Attributes
	attributes.Mode, attributes.Flags = cmp.Or(c.DirectoryMode, fallback), nil
	return attributes
}

// Compare has nothing left to do: each file was compared as it was read, so that a large tree needs little memory.
func (copier) Compare(d *delivery) ([]module.Difference, error) { return d.differences, nil }

// maxMD5 is the size up to which the legacy return value md5sum is worth reading the file again.
const maxMD5 = 64 << 20

// Report gives the return values.
func (c copier) Report(r *module.Report[*delivery]) {
	if r.Return("src", c.Src); r.DiffMode() {
		r.Return("diff", value.ListOf(r.Diff))
	}
	if source := r.Before.large; source != nil {
		if sum, err := source.checksum(); err == nil {
			r.Return("checksum", sum)
		}
	}
	if c.RemoteSrc && r.CheckMode() && strings.HasSuffix(c.Dest, "/") && !inspect.Exists(r.Host, c.Dest) {
		r.Return("msg", "dest directory "+strings.TrimRight(c.Dest, "/")+" would be created")
	}
	f := r.Before.file
	switch {
	case f == nil && c.RemoteSrc:
		r.Return("dest", r.Before.top, "checksum", nil, "md5sum", nil)
		if r.ReturnFile(r.Before.top); !c.Force && !r.Changed() {
			r.Return("msg", "file already exists")
		}
		return
	case f == nil:
		r.Return("dest", join(c.Dest, ""))
		return
	case r.Before.spared:
		if r.Return("dest", c.Dest); c.RemoteSrc {
			r.Return("dest", f.Path, "msg", "file already exists")
			r.ReturnFile(f.Path)
		}
		return
	}
	r.Return("dest", f.Path)
	r.ReturnFile(f.Path)
	r.ReturnBackup(f)
	content := r.Before.source
	if !c.RemoteSrc { // the copy is nearer than the source
		content.Open = inspect.Payload(r.Host, f.Path, 0).Open
	}
	if !r.Before.written() && !c.RemoteSrc {
		r.Return("path", f.Path)
	} else if (c.RemoteSrc || !r.CheckMode()) && r.Before.large == nil && content.Size <= maxMD5 {
		if sum, err := content.Digest(md5.New()); err == nil {
			r.Return("md5sum", sum)
		}
	}
}
