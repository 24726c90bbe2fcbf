package run

import (
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/internal/project/userfile"
)

// gitTimeout is how long a run waits for git, once there is nothing else to do.
const gitTimeout = 2 * time.Second

// commit is the state of a git repository.
type commit struct {
	id    string
	dirty bool
}

// askGit finds, in the background, the commit that a folder is at. Without a repository or git, that is the zero commit.
func askGit(dir string) <-chan commit {
	answer := make(chan commit, 1)
	go func() {
		var c commit
		defer func() { answer <- c }()
		if !inRepository(dir) {
			return
		}
		// It must take no lock from the user's own git, and start no daemon.
		out, _ := exec.Command("git", "-C", dir, "--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "--branch").Output()
		for line := range strings.Lines(string(out)) {
			if id, ok := strings.CutPrefix(strings.TrimSpace(line), "# branch.oid "); ok && id != "(initial)" {
				c.id = id
			}
			c.dirty = c.id != "" && (c.dirty || line[0] != '#')
		}
	}()
	return answer
}

func inRepository(dir string) bool {
	dir, err := filepath.Abs(dir)
	for ; err == nil; dir = filepath.Dir(dir) {
		if found := userfile.Exists(filepath.Join(dir, ".git")); found || dir == "/" {
			return found
		}
	}
	return false
}

// await returns git's answer, if that comes in time.
func await(answer <-chan commit, wait time.Duration) (c commit, ok bool) {
	if answer == nil || wait == 0 && len(answer) == 0 {
		return c, false
	}
	select {
	case c = <-answer:
		return c, true
	case <-time.After(max(wait, time.Millisecond)):
		return c, false
	}
}
