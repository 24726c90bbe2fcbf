package apt

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

const listsDir = "/var/lib/apt/lists"

// Retries are the parameters of every module that refreshes the package lists.
type Retries struct {
	Tries    int `arg:"update_cache_retries" default:"5" doc:"How often to try refreshing the lists."`
	MaxDelay int `arg:"update_cache_retry_max_delay" default:"12" doc:"The longest pause between tries, in seconds."`
}

// listsTime is when the lists were last refreshed, or the start of 1970.
func listsTime(host inspect.Reader) time.Time {
	for _, path := range []string{"/var/lib/apt/periodic/update-success-stamp", listsDir} {
		if inode, _ := host.Stat(path); inode != nil {
			return inode.Modified()
		}
	}
	return time.Unix(0, 0)
}

// cache is the resource of apt's downloads and lists. What is done to them counts as a change only where it is alone
// in the task.
type cache struct {
	apt
	alone, refreshed bool
}

func (c *cache) mayRefresh() bool {
	return c.UpdateCache != nil && *c.UpdateCache || c.CacheValidTime != 0
}

func (c *cache) Read(task *module.Task) (refreshedAt time.Time, _ error) {
	if c.mayRefresh() {
		refreshedAt = listsTime(task.Host)
		task.Return("cache_updated", false, "cache_update_time", refreshedAt.Unix())
	}
	return refreshedAt, nil
}

func (c *cache) due(refreshedAt time.Time) bool {
	return c.mayRefresh() && time.Since(refreshedAt).Seconds() > float64(c.CacheValidTime)
}

func (c *cache) Compare(refreshedAt time.Time) (differences []module.Difference, _ error) {
	if c.Clean {
		differences = module.Needs("downloads deleted", upkeep(process.Command("apt-get", "clean")))
	}
	if c.due(refreshedAt) {
		differences = append(differences, module.Needs("package lists refreshed", c.refresh(time.Duration(c.LockTimeout)*time.Second))...)
	}
	if !c.alone {
		return module.Quietly(differences), nil
	}
	return differences, nil
}

func (c *cache) Report(r *module.Report[time.Time]) {
	var changes []taskresult.Change
	if c.Clean && c.alone {
		r.Return("msg", "", "stdout", "", "stderr", "")
		changes = append(changes, taskresult.Change{What: "downloads deleted"})
	}
	if len(r.Differences) == 0 || r.Differences[len(r.Differences)-1].What != "package lists refreshed" {
		return
	}
	// Where no source had anything new, the lists keep their time.
	if c.refreshed = !r.After().Equal(r.Before) || r.CheckMode(); !c.refreshed {
		r.Amend(changes)
	}
	r.Return("cache_updated", c.refreshed)
}

// refresh runs apt-get update, which neither waits for its lock nor fails on a source that is out of reach.
func (r Retries) refresh(lockTimeout time.Duration) act.Action {
	update := upkeep(process.Command("apt-get", "-o", "quiet=1", "update"))
	update.FailOn = []string{"W: Failed to fetch"}
	update.Retries = []act.Retry{
		{Phrase: "Could not get lock", For: lockTimeout, MaxPause: time.Second},
		{Phrase: "E: Unable to lock", Tries: 1},
		{Tries: r.Tries, MaxPause: time.Duration(r.MaxDelay) * time.Second},
	}
	return act.Steps{act.MakeFolder{Path: listsDir, Attributes: fileattr.Attributes{Mode: "0755"}}, update}
}

// Explain words the failure of a refresh.
func (r Retries) Explain(failed *act.ExitError) error {
	switch problem := strings.ReplaceAll(strings.TrimSpace(failed.Stderr), "\n", ", "); {
	case !slices.Contains(failed.Cmd.Argv, "update"):
		return failed
	case strings.Contains(problem, "E: Unable to lock"):
		return fail.Errorf("Failed to lock apt for exclusive operation: %s", problem)
	default:
		return fail.Errorf("Failed to update apt cache after %d retries: %s", max(r.Tries, 1), problem)
	}
}

// oldDownloads is the resource of the downloaded packages that no source has any more.
type oldDownloads struct{ apt }

func (d oldDownloads) Read(task *module.Task) (process.Output, error) {
	out, err := task.Host.Query(d.aptGet("--simulate", "autoclean"))
	if err == nil && out.Code != 0 {
		err = aptGetFailure(out)
	}
	return out, err
}

func (d oldDownloads) Compare(simulated process.Output) ([]module.Difference, error) {
	if !strings.Contains(simulated.Stdout, "\nDel ") {
		return nil, nil
	}
	return module.Needs("old downloads deleted", upkeep(d.aptGet("autoclean"))), nil
}

func (oldDownloads) Explain(failed *act.ExitError) error { return aptGetFailure(failed.Output) }

func (oldDownloads) Report(r *module.Report[process.Output]) {
	r.Return("stdout", r.Before.Stdout, "stderr", r.Before.Stderr)
}
