package files

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/pyregex"
)

type times struct {
	Modified       *string `arg:"modification_time" doc:"The time of the last change: now, preserve, or a time in modification_time_format. With touch the default is now."`
	ModifiedFormat string  `arg:"modification_time_format" default:"%Y%m%d%H%M.%S" doc:"How modification_time is written, as for strptime."`
	Accessed       *string `arg:"access_time" doc:"The time of the last read: now, preserve, or a time in access_time_format. With touch the default is now."`
	AccessedFormat string  `arg:"access_time_format" default:"%Y%m%d%H%M.%S" doc:"How access_time is written, as for strptime."`
}

// stamps reads the parameters; one that was not given means unset.
func (t times) stamps(host inspect.Reader, unset string) (act.Times, error) {
	accessed, modified := *cmp.Or(t.Accessed, &unset), *cmp.Or(t.Modified, &unset)
	s := act.Times{Now: accessed == "now" && modified == "now"}
	var errs [2]error
	s.Modified, errs[0] = parseTime(host, modified, t.ModifiedFormat)
	s.Accessed, errs[1] = parseTime(host, accessed, t.AccessedFormat)
	return s, cmp.Or(errs[:]...)
}

func parseTime(host inspect.Reader, text, format string) (*time.Time, error) {
	switch text {
	case "preserve":
		return nil, nil
	case "now":
		return new(time.Now().In(inspect.Zone(host))), nil
	}
	t, err := strptime(text, format, inspect.Zone(host))
	if err != nil {
		return nil, fail.Errorf("Error while obtaining timestamp for time %s using format %s: time data '%[1]s' does not match format '%[2]s'", text, format)
	}
	return &t, nil
}

// strptime cuts the fields out of a time before package time reads them, since a layout cannot quote the text between.
func strptime(text, format string, zone *time.Location) (time.Time, error) {
	const letters, sixty = "[a-zA-Z]+", `[0-5]\d|\d`
	directives := map[byte][2]string{
		'Y': {`\d{4}`, "2006"}, 'y': {`\d\d`, "06"}, 'm': {"1[0-2]|0?[1-9]", "1"}, 'd': {`3[01]|[12]\d|[0 ]?[1-9]`, "_2"}, 'j': {`\d{1,3}`, "__2"},
		'H': {`2[0-3]|[01]?\d`, "15"}, 'I': {"1[0-2]|0?[1-9]", "3"}, 'p': {letters, "PM"}, 'M': {sixty, "4"}, 'S': {sixty, "5"},
		'b': {letters, "Jan"}, 'B': {letters, "January"}, 'z': {`Z|[+-]\d\d:?\d\d`, "Z0700"},
		// These have to be there, and do not count.
		'f': {`\d{1,6}`}, 'a': {letters}, 'A': {letters}, 'Z': {letters}, 'w': {`\d`}, '%': {"%"},
	}
	var pattern, layout, fields string
	groups := 0
	for i := 0; i < len(format); i++ {
		switch d := directives[format[min(i+1, len(format)-1)]]; {
		case format[i] == ' ':
			pattern += `\s+`
		case format[i] != '%' || d[0] == "":
			_, size := utf8.DecodeRuneInString(format[i:])
			pattern, i = pattern+pyregex.Escape(format[i:i+size]), i+size-1
		case d[1] == "":
			pattern, i = pattern+d[0], i+1
		default:
			groups, i = groups+1, i+1
			pattern, layout, fields = pattern+"("+d[0]+")", layout+"|"+d[1], fields+`|\g<`+strconv.Itoa(groups)+">"
		}
	}
	re, err := pyregex.Compile("^"+pattern+`\Z`, pyregex.IgnoreCase)
	if err != nil {
		return time.Time{}, err
	}
	if fields, _, err = re.Sub(fields, text, 1); err != nil {
		return time.Time{}, err
	}
	return time.ParseInLocation(layout, strings.ToUpper(strings.ReplaceAll(fields, ":", "")), zone)
}

// compareTimes returns the differences of a file's times.
func compareTimes(f *module.File, s act.Times) []module.Difference {
	one := func(name string, have unix.Timespec, want *time.Time) []module.Difference {
		if at := time.Unix(have.Unix()); want != nil && !at.Equal(*want) {
			return []module.Difference{{What: name, Before: at.In(want.Location()).Format(time.DateTime), After: want.Format(time.DateTime)}}
		}
		return nil
	}
	return module.Together(act.SetTimes{Path: f.Path, Times: s}, one("mtime", f.Inode.Mtim, s.Modified), one("atime", f.Inode.Atim, s.Accessed))
}
