package terminal

import "golang.org/x/sys/unix"

// hideTyping turns a terminal's echo off, and returns the way to turn it back on.
func hideTyping(fd int) (restore func(), err error) {
	return setModes(fd, func(modes *unix.Termios) { modes.Lflag &^= unix.ECHO })
}

func setModes(fd int, change func(*unix.Termios)) (restore func(), err error) {
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return nil, err
	}
	modes := *before
	change(&modes)
	return func() { _ = unix.IoctlSetTermios(fd, setTermios, before) }, unix.IoctlSetTermios(fd, setTermios, &modes)
}
