// Package forkserver talks to a program that has done its slow start once, and forks for each connection.
//
// The program reads a socket on descriptor 3. Each byte on it carries descriptors: a new socket for the fork, and any
// others that the caller hands over. The end of the socket is the order to exit.
package forkserver

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Server is such a program. Its methods may be called at the same time.
type Server struct {
	cmd    *exec.Cmd
	socket *os.File
	gone   chan struct{}
}

// Start runs cmd in a session of its own.
func Start(cmd *exec.Cmd) (*Server, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirs}, &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 100 * time.Millisecond // a fork may have passed its output on to a daemon
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	s := &Server{cmd, ours, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its connections fail, and their users ask for the state
		close(s.gone)
	}()
	return s, nil
}

// socketPair returns two ends, of which only the first heeds deadlines.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	err = unix.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), err
}

// Connect returns a socket to a new fork, which also gets copies of the given files.
func (s *Server) Connect(files ...*os.File) (*os.File, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	fds := []int{int(theirs.Fd())}
	for _, f := range files {
		fds = append(fds, int(f.Fd()))
	}
	var refused error
	raw, err := s.socket.SyscallConn()
	if err == nil {
		err = raw.Write(func(fd uintptr) bool {
			refused = unix.Sendmsg(int(fd), []byte{0}, unix.UnixRights(fds...), nil, 0)
			return refused != unix.EAGAIN
		})
	}
	if err == nil {
		err = refused
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return ours, nil
}

// Ended reports whether the program has exited.
func (s *Server) Ended() bool {
	select {
	case <-s.gone:
		return true
	default:
		return false
	}
}

// Kill is [Server.Close] for a program that has nothing to finish.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // it may have ended
	s.Close()
}

// Close ends the program, but not its forks, and returns how it exited.
func (s *Server) Close() *os.ProcessState {
	s.socket.Close()
	defer time.AfterFunc(2*time.Second, func() { _ = s.cmd.Process.Kill() }).Stop()
	<-s.gone
	return s.cmd.ProcessState
}
