package system

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/native/conf"
)

type pamLimits struct {
	Domain  string `arg:"domain,required" doc:"A user, an @group, a range of ids, or *."`
	Type    string `arg:"limit_type,required" choices:"soft,hard,-" doc:"Which limit; - is both."`
	Item    string `arg:"limit_item,required" choices:"core,data,fsize,memlock,nofile,rss,stack,cpu,nproc,as,maxlogins,maxsyslogins,priority,locks,sigpending,msgqueue,nice,rtprio,chroot" doc:"What is limited."`
	Value   string `arg:"value,required" doc:"A number, or unlimited."`
	UseMax  bool   `arg:"use_max" default:"false" doc:"Keep a value that is higher already."`
	UseMin  bool   `arg:"use_min" default:"false" doc:"Keep a value that is lower already."`
	Comment string `arg:"comment" doc:"A comment for the end of the line."`
	Dest    string `arg:"dest" default:"/etc/security/limits.conf" doc:"The file."`
	Backup  bool   `arg:"backup" default:"false" doc:"Keep the old file, and return its path as backup_file."`
}

// amount orders limits. It is false for one that the item cannot have.
func (p pamLimits) amount(limit string) (int64, bool) {
	n, err := strconv.ParseInt(limit, 10, 64)
	switch {
	case p.Item == "nice" || p.Item == "priority":
		return n, err == nil && -20 <= n && n <= 19
	case limit == "unlimited" || limit == "infinity" || limit == "-1":
		return math.MaxInt64, true
	}
	return n, err == nil && n >= 0 || p.Item == "chroot"
}

func (p pamLimits) Read(task *module.Task) (f conf.File, err error) {
	switch _, valid := p.amount(p.Value); {
	case p.UseMax && p.UseMin:
		return f, fail.Errorf("Cannot use use_min and use_max at the same time.")
	case !valid:
		return f, fail.Errorf("Value of '%s' for item '%s' is invalid. It must be unlimited or a number, which for nice and priority is from -20 to 19.", p.Value, p.Item)
	case strings.Contains(p.Domain+p.Comment+p.Value, "\n"):
		return f, fail.Errorf("A limit cannot hold a line break.")
	}
	if f, err = conf.Read(task, p.Dest); err == nil {
		f.Backup, f.Parents = p.Backup, false
	}
	return f, err
}

// edited returns the file's lines, and the one that holds the limit.
func (p pamLimits) edited(f conf.File) (lines []string, ours string) {
	entry := func(comment string) string {
		if comment != "" {
			comment = "\t#" + comment
		}
		return strings.Join([]string{p.Domain, p.Type, p.Item, p.Value}, "\t") + comment
	}
	lines = f.Lines()
	for i, line := range lines {
		setting, comment, _ := strings.Cut(line, "#")
		fields := strings.Fields(setting)
		if len(fields) != 4 || fields[0] != p.Domain || fields[1] != p.Type || fields[2] != p.Item {
			continue
		}
		have, _ := p.amount(fields[3])
		if want, _ := p.amount(p.Value); fields[3] != p.Value && (!p.UseMax || want > have) && (!p.UseMin || want < have) {
			lines[i] = entry(cmp.Or(p.Comment, comment))
		}
		ours = lines[i]
	}
	if ours == "" {
		ours = entry(p.Comment)
		lines = append(lines, ours)
	}
	return lines, ours
}

func (p pamLimits) Compare(f conf.File) ([]module.Difference, error) {
	lines, _ := p.edited(f)
	return f.BecomeLines(lines), nil
}

func (p pamLimits) Report(r *module.Report[conf.File]) {
	_, ours := p.edited(r.Before)
	r.Return("msg", ours+"\n")
	r.ReturnBackup(r.Before.File)
}
