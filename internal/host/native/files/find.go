package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

type find struct {
	Paths         []string `arg:"paths,required,path,blank" aliases:"name,path" doc:"The folders to search."`
	Patterns      []string `arg:"patterns,blank" aliases:"pattern" default:"" doc:"Globs, one of which the file's name must match."`
	Excludes      []string `arg:"excludes,blank" aliases:"exclude" doc:"Globs, none of which the file's name may match."`
	UseRegex      bool     `arg:"use_regex" default:"false" doc:"Read patterns and excludes as regular expressions that match from the start of the name."`
	Contains      *string  `arg:"contains" doc:"A regular expression that must match from the start of some line of the file."`
	ReadWholeFile bool     `arg:"read_whole_file" default:"false" doc:"Let contains match anywhere, and across lines."`
	Encoding      string   `arg:"encoding" doc:"The encoding in which contains reads files."`
	FileType      string   `arg:"file_type" choices:"any,directory,file,link" default:"file" doc:"The kind of thing to list."`
	Age           *string  `arg:"age" doc:"The least age, or with a minus the greatest: a number with s, m, h, d or w."`
	AgeStamp      string   `arg:"age_stamp" choices:"atime,ctime,mtime" default:"mtime" doc:"The time that age goes by."`
	Size          *string  `arg:"size" doc:"The least size, or with a minus the greatest: a number with b, k, m, g or t."`
	Mode          any      `arg:"mode" doc:"The permissions that it must have, in quoted octal or symbolic form."`
	ExactMode     bool     `arg:"exact_mode" default:"true" doc:"Allow no permissions beyond mode."`
	Hidden        bool     `arg:"hidden" default:"false" doc:"Also list names that start with a dot."`
	Recurse       bool     `arg:"recurse" default:"false" doc:"Search the folders inside too."`
	Depth         int      `arg:"depth" doc:"How many levels to search, with recurse."`
	Follow        bool     `arg:"follow" default:"false" doc:"Search folders that links lead to."`
	Limit         *int     `arg:"limit" doc:"Stop after this many matches."`
	GetChecksum   bool     `arg:"get_checksum" default:"false" doc:"Also return each file's checksum."`
	algorithm
}

// search is one run of find.
type search struct {
	find
	task              *module.Task
	wanted, unwanted  func(name string) bool
	ageFits, sizeFits func(int64) bool
	contains          *pyregex.Regexp
	perm              uint32

	found    []any
	examined int
	skipped  *value.Dict
}

func (f find) Query(task *module.Task) error {
	s, err := f.prepare(task)
	if err != nil {
		return err
	}
	for _, path := range f.Paths {
		if _, err := newCharset(task.Host, f.Encoding).decode(""); err != nil {
			s.skip(path, errors.New("unknown encoding: "+f.Encoding))
		} else if inode, _ := task.Host.Stat(path); inode.IsDir() {
			s.walk(path, []*inspect.Inode{inode})
		} else {
			s.skip(path, errors.New("'"+path+"' is not a directory"))
		}
	}
	msg := "All paths examined"
	if s.full() {
		msg = "Limit of matches reached"
	}
	if s.skipped.Len() > 0 {
		msg = "Not all paths examined, check warnings for details"
	}
	task.Return("files", s.found, "matched", len(s.found), "examined", s.examined, "skipped_paths", s.skipped, "msg", msg)
	return task.Context().Err()
}

func (f find) prepare(task *module.Task) (*search, error) {
	f.Mode = fileattr.DeclaredMode(f.Mode)
	s := &search{find: f, task: task, skipped: &value.Dict{}}
	if f.Limit != nil && *f.Limit <= 0 {
		return nil, fail.Errorf("limit cannot be %d (use None for unlimited)", *f.Limit)
	}
	var errs [6]error
	s.wanted, errs[0] = f.matcher("patterns", f.Patterns)
	s.unwanted, errs[1] = f.matcher("excludes", f.Excludes)
	s.ageFits, errs[2] = threshold("age", f.Age, "smhdw", []int64{1, 60, 3600, 86400, 604800})
	s.sizeFits, errs[3] = threshold("size", f.Size, "bkmgt", []int64{1, 1 << 10, 1 << 20, 1 << 30, 1 << 40})
	if f.Contains != nil {
		s.contains, errs[4] = compile("contains", *f.Contains, 0)
	}
	if _, isText := f.Mode.(string); isText {
		s.perm, errs[5] = fileattr.ApplyMode(f.Mode, 0, false, task.Host.Env().Umask)
	} else if f.Mode != nil {
		errs[5] = fail.Errorf("argument 'mode' is not a string and conversion is not allowed, value is of type %s", value.TypeName(f.Mode))
	}
	return s, cmp.Or(errs[:]...)
}

func (f find) matcher(name string, patterns []string) (func(string) bool, error) {
	if !f.UseRegex {
		return func(name string) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, name) })
		}, nil
	}
	compiled := make([]*pyregex.Regexp, len(patterns))
	for i, pattern := range patterns {
		var err error
		if compiled[i], err = compile(name, pattern, 0); err != nil {
			return nil, err
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(compiled, func(re *pyregex.Regexp) bool {
			m, _ := re.Match(name) // a name is too short to run out of time on
			return m != nil
		})
	}, nil
}

// threshold reads a bound such as "2d" (at least) or "-1m" (at most).
func threshold(name string, text *string, units string, scales []int64) (func(int64) bool, error) {
	if text == nil {
		return func(int64) bool { return true }, nil
	}
	digits, scale := strings.ToLower(*text), int64(1)
	if i := strings.IndexAny(digits, units); i >= 0 && i == len(digits)-1 {
		digits, scale = digits[:i], scales[strings.IndexByte(units, digits[i])]
	}
	bound, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || bound*scale/scale != bound {
		return nil, fail.Errorf("failed to process %s", name).With(name, *text)
	}
	return func(n int64) bool { return bound >= 0 && n >= bound*scale || bound < 0 && n <= -bound*scale }, nil
}

func (s *search) full() bool { return s.Limit != nil && len(s.found) >= *s.Limit }

func (s *search) skip(path string, err error) {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = fail.Errorf("[Errno %d] %s: '%s'", int(errno), fail.Strerror(errno), path)
	}
	s.task.Warnf("Skipped '%s' path due to this access issue: %v\n", path, err)
	s.skipped.Set(path, err.Error())
}

// walk lists a folder's files, then its folders, and then goes into those. above ends with the folder itself.
func (s *search) walk(dir string, above []*inspect.Inode) {
	if s.full() || s.task.Context().Err() != nil {
		return
	}
	plain, folders, err := s.list(dir)
	if err != nil {
		s.skip(dir, err)
	}
	s.examined += len(plain) + len(folders) // as in Ansible, even below the last level and past the limit
	if s.Depth != 0 && len(above) > s.Depth {
		return
	}
	dir = strings.TrimRight(dir, "/") + "/"
	for _, name := range slices.Concat(plain, folders) {
		if s.full() {
			return
		}
		if err := s.consider(dir+name, name); err != nil {
			s.skip(dir+name, err)
		}
	}
	if !s.Recurse {
		return
	}
	read := s.task.Host.Lstat
	if s.Follow {
		read = s.task.Host.Stat
	}
	for _, name := range folders {
		if inode, _ := read(dir + name); inode.IsDir() && !slices.ContainsFunc(above, inode.Same) {
			s.walk(dir+name, append(above, inode))
		}
	}
}

// list keeps the file system's own order, as Ansible does.
func (s *search) list(dir string) (plain, folders []string, err error) {
	entries, err := s.task.Host.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() || entry.Type() == fs.ModeSymlink && inspect.IsDir(s.task.Host, dir+"/"+entry.Name()) {
			folders = append(folders, entry.Name())
		} else {
			plain = append(plain, entry.Name())
		}
	}
	return plain, folders, err
}

func (s *search) consider(path, name string) error {
	if name[0] == '.' && !s.Hidden || len(s.Patterns) > 0 && !s.wanted(name) || s.unwanted(name) {
		return nil
	}
	inode, err := s.task.Host.Lstat(path)
	if inode == nil || !s.fits(inode) {
		return err
	}
	if s.FileType == "file" && s.contains != nil {
		if found, err := s.holds(path); !found {
			return err
		}
	}
	d := describe(s.task.Host, path, inode)
	for _, key := range []string{"pw_name", "gr_name"} {
		d.Set(key, cmp.Or(d.At(key), ""))
	}
	if s.GetChecksum && inode.IsRegular() {
		sum, err := inspect.Checksum(s.task.Host, path, Hash(s.Algorithm))
		if err != nil {
			return err
		}
		d.Set("checksum", sum)
	}
	s.found = append(s.found, d)
	return nil
}

func (s *search) fits(inode *inspect.Inode) bool {
	stamp := inode.Mtim
	switch s.AgeStamp {
	case "atime":
		stamp = inode.Atim
	case "ctime":
		stamp = inode.Ctim
	}
	isKind := s.FileType == "any" || s.FileType == "directory" && inode.IsDir() ||
		s.FileType == "file" && inode.IsRegular() || s.FileType == "link" && inode.IsLink()
	return isKind &&
		s.ageFits(int64(time.Since(time.Unix(stamp.Unix()))/time.Second)) &&
		(!inode.IsRegular() || s.sizeFits(inode.Size)) &&
		(s.Mode == nil || inode.Perm() == s.perm || !s.ExactMode && inode.Perm()&s.perm == s.perm)
}

// holds reports whether a file's content matches contains. As in Ansible, what cannot be decoded is noted against
// its folder.
func (s *search) holds(path string) (bool, error) {
	f, err := s.task.Host.Open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	codec, content := newCharset(s.task.Host, s.Encoding), bufio.NewScanner(f)
	content.Buffer(nil, maxSlurp)
	content.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		end := len(data)
		if i := bytes.IndexByte(data, '\n'); i >= 0 && !s.ReadWholeFile && codec.name == "" {
			end = i + 1
		} else if !atEnd || end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	empty := true
	for ; content.Scan(); empty = false {
		text, err := codec.decode(content.Text())
		if err != nil || !utf8.ValidString(text) {
			s.skip(filepath.Dir(path), fail.Errorf("Failed to decode the file '%s' with encoding: %s", path, cmp.Or(s.Encoding, "UTF-8 (Python default)")))
			return false, nil
		}
		if found, err := s.matches(withLF(text)); found || err != nil {
			return found, err
		}
	}
	if err := content.Err(); err != nil || !empty {
		return false, err
	}
	return s.matches("")
}

func (s *search) matches(text string) (bool, error) {
	if s.ReadWholeFile {
		m, err := s.contains.Search(text)
		return m != nil, err
	}
	for line := range strings.Lines(text) {
		if m, err := s.contains.Match(line); m != nil || err != nil {
			return m != nil, err
		}
	}
	return false, nil
}
