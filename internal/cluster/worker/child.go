package worker

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/muster/muster/internal/cluster/controller"
	"github.com/muster/muster/internal/run/ipc"
)

// child is a controller or a relay, with this side's ends of its pipes by its descriptors.
type child struct {
	cmd   *exec.Cmd
	pipes map[int]*os.File
}

// environ is the worker's environment, without what leads to the cluster's servers.
func environ() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "MUSTER_CLUSTER") || strings.HasPrefix(pair, controller.RecordVariable+"=")
	})
}

// start starts a child, which writes to the descriptors in outputs. With 1 and without 2, those two are one.
func start(command, dir string, env []string, setup *controller.Setup, outputs ...int) (_ *child, err error) {
	c, theirs := &child{pipes: map[int]*os.File{}}, make([]*os.File, controller.ReportsFD+1)
	defer func() {
		for _, file := range theirs {
			file.Close() // a nil file only returns an error
		}
		if err != nil {
			c.close()
		}
	}()
	for _, fd := range append(outputs, ipc.OrderFD, controller.LifelineFD) {
		if c.pipes[fd], theirs[fd], err = os.Pipe(); err != nil {
			return nil, err
		}
		if !slices.Contains(outputs, fd) {
			c.pipes[fd], theirs[fd] = theirs[fd], c.pipes[fd]
		}
	}
	self, err := os.Executable()
	if _, missing := os.Stat("/proc/self/exe"); missing == nil {
		self = "/proc/self/exe" // which an upgrade does not replace
	} else if err != nil {
		return nil, err
	}
	c.cmd = &exec.Cmd{Path: self, Args: []string{os.Args[0], command}, Dir: dir, Env: env, Stderr: os.Stderr, ExtraFiles: theirs[ipc.OrderFD:]}
	if theirs[1] != nil {
		c.cmd.Stdout, c.cmd.Stderr = theirs[1], theirs[1]
	}
	if theirs[2] != nil {
		c.cmd.Stderr = theirs[2]
	}
	// In a session of its own it gets no signal from the worker's terminal, and can ask nothing there.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := c.cmd.Start(); err != nil {
		return nil, errors.Join(errors.New("its process does not start"), err)
	}
	go func() { _ = json.NewEncoder(c.pipes[controller.LifelineFD]).Encode(setup) }() // a child that is gone shows as one
	return c, nil
}

func (c *child) kill() { _ = c.cmd.Process.Kill() }

func (c *child) close() {
	for _, pipe := range c.pipes {
		pipe.Close()
	}
}
