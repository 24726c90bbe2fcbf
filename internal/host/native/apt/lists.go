package apt

import (
	"os"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/module"
)

const listsDir = "/var/lib/apt/lists"

// Retries are the parameters of every module that refreshes the package lists.
type Retries struct {
	Tries    int `arg:"update_cache_retries" default:"5" doc:"How often to try refreshing the lists."`
	MaxDelay int `arg:"update_cache_retry_max_delay" default:"12" doc:"The longest pause between tries, in seconds."`
}

// listsTime is when the lists were last refreshed, or the start of 1970.
func listsTime() time.Time {
	for _, path := range []string{"/var/lib/apt/periodic/update-success-stamp", listsDir} {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Unix(0, 0)
}

func (a apt) refreshIfDue(host *module.Host) (refreshed bool, err error) {
	if (a.UpdateCache == nil || !*a.UpdateCache) && a.CacheValidTime == 0 {
		return false, nil
	}
	if before := listsTime(); time.Since(before).Seconds() > float64(a.CacheValidTime) {
		if !host.CheckMode() {
			err = a.refresh(host, time.Duration(a.LockTimeout)*time.Second)
		}
		refreshed = host.CheckMode() || !listsTime().Equal(before)
	}
	host.Return("cache_updated", refreshed, "cache_update_time", listsTime().Unix())
	return refreshed, err
}

// refresh runs apt-get update, which neither waits for its lock nor fails on a source that is out of reach.
func (r Retries) refresh(host *module.Host, lockTimeout time.Duration) error {
	if err := os.MkdirAll(listsDir, 0o755); err != nil {
		return err
	}
	start := time.Now()
	for try := 1; ; {
		out, err := host.Run(module.Command("apt-get", "-o", "quiet=1", "update"))
		if err != nil || out.Code == 0 && !strings.Contains(out.Stderr, "W: Failed to fetch") {
			return err
		}
		pause := time.Second
		switch problem := strings.ReplaceAll(strings.TrimSpace(out.Stderr), "\n", ", "); {
		case strings.Contains(problem, "Could not get lock") && time.Since(start) < lockTimeout:
		case strings.Contains(problem, "E: Unable to lock"):
			return module.Failf("Failed to lock apt for exclusive operation: %s", problem)
		case try >= r.Tries:
			return module.Failf("Failed to update apt cache after %d retries: %s", try, problem)
		default:
			pause *= time.Duration(min(1<<min(try-1, 20), r.MaxDelay))
			try++
		}
		if err := module.Sleep(host.Context(), pause); err != nil {
			return err
		}
	}
}
