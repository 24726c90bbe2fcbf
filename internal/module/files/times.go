package files

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/module"
)

type times struct {
	Modified       string `arg:"modification_time" doc:"The time of the last change: now, preserve, or a time in modification_time_format. With touch the default is now."`
	ModifiedFormat string `arg:"modification_time_format" default:"%Y%m%d%H%M.%S" doc:"How modification_time is written, as for strptime."`
	Accessed       string `arg:"access_time" doc:"The time of the last read: now, preserve, or a time in access_time_format. With touch the default is now."`
	AccessedFormat string `arg:"access_time_format" default:"%Y%m%d%H%M.%S" doc:"How access_time is written, as for strptime."`
}

// stamps are the times that a file should have. A nil one is left as it is.
type stamps struct {
	accessed, modified *time.Time
	// now says that both are the present, which is the one change that a user may make to another's file.
	now bool
}

// stamps reads the parameters; one that was not given means unset.
func (t times) stamps(host *module.Reader, unset string) (stamps, error) {
	accessed, modified := cmp.Or(t.Accessed, unset), cmp.Or(t.Modified, unset)
	s := stamps{now: accessed == "now" && modified == "now"}
	var errs [2]error
	s.modified, errs[0] = parseTime(host, modified, t.ModifiedFormat)
	s.accessed, errs[1] = parseTime(host, accessed, t.AccessedFormat)
	return s, cmp.Or(errs[:]...)
}

func parseTime(host *module.Reader, text, format string) (*time.Time, error) {
	switch text {
	case "preserve":
		return nil, nil
	case "now":
		return new(time.Now().In(host.Zone())), nil
	}
	// As in Python, a leading zero may be missing. In a layout, "_2" would be one element.
	layout := strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "1", "_%d", "_02", "%d", "2", "%j", "002", "%H", "15", "%I", "03", "%p", "PM",
		"%M", "4", "%S", "5", "%f", "999999", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday", "%z", "Z0700", "%Z", "MST",
		"%%", "%").Replace(format)
	t, err := time.ParseInLocation(layout, text, host.Zone())
	if err != nil {
		return nil, module.Failf("Error while obtaining timestamp for time %s using format %s: time data '%[1]s' does not match format '%[2]s'", text, format)
	}
	return new(t.Truncate(time.Second)), nil
}

// compare returns the differences of a file's times.
func (s stamps) compare(f *module.File) []module.Difference {
	one := func(name string, have unix.Timespec, want *time.Time) []module.Difference {
		if at := time.Unix(have.Unix()); want != nil && !at.Equal(*want) {
			return []module.Difference{{What: name, Before: at.In(want.Location()).Format(time.DateTime), After: want.Format(time.DateTime)}}
		}
		return nil
	}
	return module.Together(s.set(f.Path), one("mtime", f.Inode.Mtim, s.modified), one("atime", f.Inode.Atim, s.accessed))
}

func (s stamps) set(path string) module.Action {
	return module.Func(func(host *module.Host) error {
		inode, err := host.Lstat(path)
		if inode == nil || s.accessed == nil && s.modified == nil {
			return err
		}
		both := []unix.Timespec{inode.Atim, inode.Mtim}
		for i, want := range []*time.Time{s.accessed, s.modified} {
			if want != nil && err == nil {
				both[i], err = unix.TimeToTimespec(*want)
			}
		}
		if s.now {
			both = nil
		}
		if err = cmp.Or(err, unix.UtimesNanoAt(unix.AT_FDCWD, host.Abs(path), both, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
			return module.Failf("Error while updating modification or access time: %w", err).With("path", path)
		}
		return nil
	})
}
