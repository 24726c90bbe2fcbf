package system

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
)

// jobMark starts the comment that names the job on the next line. It is Ansible's, so that either tool finds the other's jobs.
const jobMark = "#Ansible: "

type cron struct {
	Name     string  `arg:"name,required" doc:"The name by which the job is found again, or the variable's."`
	Job      *string `arg:"job" aliases:"value" doc:"The command, or the variable's value."`
	State    string  `arg:"state" choices:"present,absent" default:"present" doc:"Whether it should be there."`
	User     string  `arg:"user" doc:"Whose job it is, if not the current user's."`
	File     string  `arg:"cron_file,path" doc:"A file to use in place of the user's crontab. A relative name is in /etc/cron.d."`
	Backup   bool    `arg:"backup" default:"false" doc:"Keep a copy of the old table, and return its path as backup_file."`
	Minute   string  `arg:"minute" default:"*" doc:"The minutes at which it runs."`
	Hour     string  `arg:"hour" default:"*" doc:"The hours."`
	Day      string  `arg:"day" aliases:"dom" default:"*" doc:"The days of the month."`
	Month    string  `arg:"month" default:"*" doc:"The months."`
	Weekday  string  `arg:"weekday" aliases:"dow" default:"*" doc:"The days of the week."`
	Special  string  `arg:"special_time" choices:"reboot,yearly,annually,monthly,weekly,daily,hourly" doc:"A named schedule, in place of those five."`
	Disabled bool    `arg:"disabled" default:"false" doc:"Write the job as a comment."`
	Env      bool    `arg:"env" default:"false" doc:"Manage a variable, not a job."`
	After    string  `arg:"insertafter" doc:"The variable that a new one follows. By default it goes first."`
	Before   string  `arg:"insertbefore" doc:"The variable that a new one precedes."`
}

func (cron) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"insertafter", "insertbefore"}}}
}

func (c cron) schedule() string {
	return strings.Join([]string{c.Minute, c.Hour, c.Day, c.Month, c.Weekday}, " ")
}

// job leaves out the line end that a block of YAML brings.
func (c cron) job() string { return strings.Trim(*c.Job, "\r\n") }

func (c cron) check() error {
	adding := c.State == "present"
	switch {
	case c.File == "/etc/crontab":
		return fail.Errorf("Will not manage /etc/crontab via cron_file, see documentation.")
	case c.Special != "" && c.schedule() != "* * * * *":
		return fail.Errorf("You cannot combine special_time with any of the time or day/date parameters.")
	case adding && c.File != "" && c.User == "":
		return fail.Errorf("To use cron_file=... parameter you must specify user=... as well")
	case adding && c.Job == nil:
		return fail.Errorf("You must specify 'job' to install a new cron job or variable")
	case adding && c.After+c.Before != "" && !c.Env:
		return fail.Errorf("Insertafter and insertbefore parameters are valid only with env=yes")
	case c.Env && strings.Contains(c.Name, " "):
		return fail.Errorf("Invalid name for environment variable")
	case adding && strings.Contains(c.Name+c.User+c.schedule()+c.job(), "\n"):
		return fail.Errorf("A cron job cannot hold a line break: cron would read the rest as another job.")
	}
	return nil
}

// crontab is a table, and what it takes to change it.
type crontab struct {
	conf.File
	// install lacks the new text. It is for a table that the crontab program keeps.
	install act.Crontab
	tempDir string
}

func (c cron) Read(task *module.Task) (table crontab, err error) {
	if err := c.check(); err != nil {
		return table, err
	}
	table.tempDir = cmp.Or(task.Host.Env().Get("TMPDIR"), "/tmp")
	if c.File == "" {
		task.Claim("crontab")
		err = c.readCrontab(task.Host, &table)
		return table, err
	}
	if name := filepath.Base(c.File); strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		task.Warnf(`Filename portion of cron_file ("%s") should consist solely of upper- and lower-case letters, digits, underscores, and hyphens`, name)
	}
	table.File, err = conf.Read(task, module.Either(filepath.IsAbs(c.File), "", "/etc/cron.d/")+c.File)
	return table, err
}

// crontab leaves out -u for one's own table, since only root may pass it.
func (c cron) crontab(host inspect.Reader, argument string) process.Cmd {
	other := c.User != "" && c.User != inspect.UserName(host, host.Env().UID())
	return process.Command("crontab", process.Flag("-u"+c.User, other), argument)
}

func (c cron) readCrontab(host inspect.Reader, table *crontab) error {
	out, err := host.Query(c.crontab(host, "-l"))
	if err != nil || out.Code > 1 { // 1 is for a user who has no table
		return cmp.Or(err, error(out.Failf("Unable to read crontab")))
	}
	table.File.File = module.Unseen("crontab")
	table.Text, table.install = act.BareCrontab(out.Stdout), act.Crontab{Run: act.Run{Cmd: c.crontab(host, "-")}, List: out.Cmd, Before: out.Stdout}
	if c.User != "" {
		table.Path += ` for user "` + c.User + `"`
	}
	return nil
}

// edited returns the table's lines as they should be.
func (c cron) edited(table conf.File) ([]string, error) {
	if c.Env {
		return c.editVariable(table.Lines())
	}
	lines := table.Lines()
	at := slices.IndexFunc(lines, func(line string) bool { return line == jobMark+c.Name })
	var entry []string
	if c.State == "present" {
		entry = []string{jobMark + c.Name, c.line()}
	}
	if at == len(lines)-1 && entry == nil {
		return lines, nil // a mark with no job under it
	} else if at >= 0 {
		return slices.Replace(lines, at, min(at+2, len(lines)), entry...), nil
	}
	// The same job, written by hand, is adopted.
	if same := slices.IndexFunc(lines, func(line string) bool { return entry != nil && line == entry[1] }); same == 0 || same > 0 && !strings.HasPrefix(lines[same-1], jobMark) {
		return slices.Insert(lines, same, entry[0]), nil
	}
	return append(lines, entry...), nil
}

func (c cron) line() string {
	line := c.schedule()
	if c.Special != "" {
		line = "@" + c.Special
	}
	if c.File != "" {
		line += " " + c.User
	}
	if c.Disabled {
		line = "#" + line
	}
	return line + " " + c.job()
}

func (c cron) editVariable(lines []string) ([]string, error) {
	sets := func(name string) func(string) bool {
		return func(line string) bool { return strings.HasPrefix(line, name+"=") }
	}
	at := slices.IndexFunc(lines, sets(c.Name))
	if lines = slices.DeleteFunc(lines, sets(c.Name)); c.State == "absent" {
		return lines, nil
	}
	if neighbour := c.After + c.Before; at < 0 && neighbour != "" {
		if at = slices.IndexFunc(lines, sets(neighbour)); at < 0 {
			return nil, fail.Errorf("Variable named '%s' not found.", neighbour)
		}
		if c.After != "" {
			at++
		}
	}
	return slices.Insert(lines, max(at, 0), c.Name+`="`+c.job()+`"`), nil
}

func (c cron) Compare(table crontab) ([]module.Difference, error) {
	lines, err := c.edited(table.File)
	table.Strict = true
	text := table.Render(lines)
	if err != nil || text == table.Text {
		return nil, err
	}
	var differences []module.Difference
	switch {
	case c.File == "":
		table.install.Cmd = table.install.WithStdin(text)
		differences = []module.Difference{{What: table.Path, Diff: module.TextDiff(table.Path, table.Text, text), Action: table.install}}
	case strings.TrimSpace(text) == "":
		differences = table.Vanish()
	default:
		differences = table.Become(text)
	}
	if c.Backup {
		differences = module.First(act.MakeTemp{Dir: table.tempDir, Prefix: "crontab", Text: table.Text}, differences)
	}
	return differences, nil
}

func (c cron) Report(r *module.Report[crontab]) {
	if c.Backup && len(r.Done()) > 0 {
		r.Return("backup_file", r.Done()[0].Made)
	}
	lines, _ := c.edited(r.Before.File) // Compare has seen it succeed
	jobs, variables := []string{}, []string{}
	for _, line := range lines {
		if name, ok := strings.CutPrefix(line, jobMark); ok {
			jobs = append(jobs, name)
		} else if name, _, ok := strings.Cut(line, "="); ok && name != "" && !strings.ContainsAny(name, " \t") {
			variables = append(variables, name)
		}
	}
	if c.File != "" {
		r.Return("cron_file", c.File)
	}
	if c.File != "" && r.Changed() && strings.TrimSpace(strings.Join(lines, "")) == "" {
		r.Return("state", c.State)
		return
	}
	r.Return("jobs", jobs, "envs", variables)
}
