package files

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

type stat struct {
	Path        string `arg:"path,required,path" aliases:"dest,name" doc:"The path to describe."`
	Follow      bool   `arg:"follow" default:"false" doc:"Describe what a link leads to."`
	GetChecksum bool   `arg:"get_checksum" default:"true" doc:"Also return a file's checksum."`
	algorithm
	GetMime       bool `arg:"get_mime" aliases:"mime,mime_type,mime-type" default:"true" doc:"Also return mimetype and charset, as the file program gives them."`
	GetAttributes bool `arg:"get_attributes" aliases:"attr,attributes" default:"true" doc:"Also return the flags that lsattr shows."`
	GetSELinux    bool `arg:"get_selinux_context" default:"false" doc:"Also return the four parts of the SELinux label."`
	GetSize       bool `arg:"get_size" default:"true" doc:"Has no effect: the size is always returned."`
}

func (s stat) Query(task *module.Task) error {
	read := task.Host.Lstat
	if s.Follow {
		read = task.Host.Stat
	}
	inode, err := read(s.Path)
	if err == nil && inode == nil {
		if why := task.Host.Access(s.Path, unix.F_OK); errors.Is(why, unix.ENOTDIR) {
			err = why
		}
	}
	if err != nil {
		return fail.Errorf("%s", fail.Strerror(err))
	}
	if inode == nil {
		task.Return("stat", value.DictOf("exists", false))
		return nil
	}
	may := func(how uint32) bool { return task.Host.Access(s.Path, how) == nil }
	d := describe(task.Host, s.Path, inode)
	d.Update(value.DictOf("exists", true, "block_size", inode.Blksize, "device_type", inode.Rdev,
		"readable", may(unix.R_OK), "writeable", may(unix.W_OK), "executable", may(unix.X_OK)))
	if inode.IsLink() {
		target, _ := task.Host.Readlink(s.Path) // it was a link a moment ago
		d.Update(value.DictOf("lnk_source", inspect.RealPath(task.Host, s.Path), "lnk_target", target))
	}
	if s.GetChecksum && inode.IsRegular() && may(unix.R_OK) {
		sum, err := inspect.Checksum(task.Host, s.Path, Hash(s.Algorithm))
		if err != nil {
			return err
		}
		d.Set("checksum", sum)
	}
	if s.GetMime {
		mimetype, charset := s.mime(task.Host)
		d.Update(value.DictOf("mimetype", mimetype, "charset", charset))
	}
	if s.GetAttributes {
		d.Update(s.flags(task.Host, inode))
	}
	if s.GetSELinux {
		d.Set("selinux_context", make([]any, 4))
		if label := fileattr.SELinuxContext(task.Host, s.Path); label != "" {
			d.Set("selinux_context", strings.SplitN(label, ":", 4))
		}
	}
	task.Return("stat", d)
	return nil
}

// mime asks the file program only where the answer depends on the content.
func (s stat) mime(host inspect.Reader) (mimetype, charset string) {
	inode, _ := host.Lstat(s.Path)
	switch {
	case inspect.Which(host, "file") == "":
		return "unknown", "unknown"
	case inode.IsDir():
		return "inode/directory", "binary"
	case inode.IsLink() && inspect.Exists(host, s.Path):
		return "inode/symlink", "binary"
	case inode.IsRegular() && inode.Size == 0:
		return "inode/x-empty", "binary"
	}
	out, _ := host.Query(process.Command("file", "--brief", "--mime-type", "--mime-encoding", "--", s.Path))
	if mimetype, charset, ok := strings.Cut(strings.TrimSpace(out.Stdout), "; charset="); ok {
		return mimetype, charset
	}
	return "unknown", "unknown"
}

func (s stat) flags(host inspect.Reader, inode *inspect.Inode) *value.Dict {
	if inode.IsRegular() || inode.IsDir() {
		if flags, version, err := host.Flags(s.Path); err == nil && version != nil {
			return value.DictOf("version", strconv.FormatUint(uint64(*version), 10), "attributes", flags.Names(), "attr_flags", flags.String())
		}
	}
	return value.DictOf("version", nil, "attributes", []string{}, "attr_flags", "")
}

// describe returns what stat and find both say of a file.
func describe(host inspect.Reader, path string, inode *inspect.Inode) *value.Dict {
	seconds := func(t unix.Timespec) float64 { return float64(t.Sec) + float64(t.Nsec)*1e-9 }
	d := value.DictOf("path", path, "mode", fmt.Sprintf("%04o", inode.Perm()),
		"isdir", inode.IsDir(), "ischr", inode.Is(unix.S_IFCHR), "isblk", inode.Is(unix.S_IFBLK), "isreg", inode.IsRegular(),
		"isfifo", inode.Is(unix.S_IFIFO), "islnk", inode.IsLink(), "issock", inode.Is(unix.S_IFSOCK),
		"uid", inode.Uid, "gid", inode.Gid, "size", inode.Size, "inode", inode.Ino, "dev", inode.Dev, "nlink", inode.Nlink,
		"atime", seconds(inode.Atim), "mtime", seconds(inode.Mtim), "ctime", seconds(inode.Ctim),
		"blocks", inode.Blocks, "disk_usage_bytes", inode.Blocks*512)
	for bit, name := range [...]string{"xoth", "woth", "roth", "xgrp", "wgrp", "rgrp", "xusr", "wusr", "rusr", 10: "isgid", "isuid"} {
		if name != "" {
			d.Set(name, inode.Perm()>>bit&1 == 1)
		}
	}
	if user, _ := inspect.FindUser(host, strconv.FormatUint(uint64(inode.Uid), 10)); user != nil {
		d.Set("pw_name", user.Name)
	}
	if group, _ := inspect.FindGroup(host, strconv.FormatUint(uint64(inode.Gid), 10)); group != nil {
		d.Set("gr_name", group.Name)
	}
	return d
}
