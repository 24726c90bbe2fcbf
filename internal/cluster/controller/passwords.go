package controller

import (
	"fmt"
	"path/filepath"
	"sync"

	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/run/digest"
)

// newPasswords are those whose files a controller has written.
type newPasswords struct {
	sync.Mutex
	all []job.Password
}

// NewPassword is part of [config.Worker].
func (c *controller) NewPassword(path, content string) (string, error) {
	switch {
	case !digest.Within(c.Root, absolute(path)):
		return "", fmt.Errorf("%s has no password, and one that is made outside the project would stay on this worker. Name the file by a path in the project.", path)
	case c.Task.Schedule != "": // whose runs all start from the same files
		return "", fmt.Errorf("%s has no password, and each run of this schedule would make another. Run the playbook once, and then make the schedule again.", path)
	}
	c.MayWrite()
	c.passwords.Lock()
	defer c.passwords.Unlock()
	p := job.Password{Machine: c.Task.Origin.Machine, Path: filepath.Join(c.asSent(filepath.Dir(path)), filepath.Base(path))}
	for _, earlier := range c.passwords.all {
		if earlier.Path == p.Path { // the run has removed it, to have another
			p.Number = earlier.Number + 1
		}
	}
	content, err := p.Agree(c.ctx, c.db, c.Task.Sent, content)
	if err != nil {
		return "", err
	}
	c.passwords.all = append(c.passwords.all, p)
	return content, c.topic.Set(c.ctx, job.Passwords, c.passwords.all)
}

// dropPasswords keeps other runs from those that this one has removed again, and which no client will get.
func (c *controller) dropPasswords() {
	c.passwords.Lock()
	defer c.passwords.Unlock()
	for _, p := range c.passwords.all {
		if !exists(c.Root + p.Path) {
			_ = p.Retire(c.ctx, c.db, c.Task.Sent) // or the next run has it once more
		}
	}
}
