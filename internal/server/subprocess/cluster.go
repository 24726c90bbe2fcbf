package subprocess

import (
	"encoding/json"
	"io"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/service"
)

// handOver leaves the order and the pipes to the program that has a worker of the cluster be this child.
func (c *child) handOver() error {
	order, err := json.Marshal(c.order)
	if err != nil {
		return err
	}
	for _, fd := range []uintptr{ipc.OrderFD, ipc.FramesFD, ipc.AnswerFD} {
		_, _ = unix.FcntlInt(fd, unix.F_SETFD, 0) // they are open, and nothing else is going to be run
	}
	err = c.HandOver(run.Handover{Address: config.Cluster.In(c.Config), Order: order})
	return refusal(service.Unavailable, stageLaunch, "%s", diag.Describe(err))
}

// Unavailable ends a call that was handed over, and that the cluster has not taken.
func Unavailable(frames io.Writer, answers io.WriteCloser, cause error) error {
	c := &child{frames: &ipc.Writer{To: io.Discard}}
	_ = c.frames.Write(ipc.Frame{Kind: ipc.Hello, Index: ipc.Version}) // the checksum runs on from the one that was sent
	c.frames.To = frames
	return c.end(ipc.Answer[service.ServiceError, any]{Error: refusal(service.Unavailable, stageLaunch, "%s", diag.Describe(cause))}, answers)
}
