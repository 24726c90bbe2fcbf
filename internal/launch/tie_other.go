//go:build !linux

package launch

import "syscall"

// tie needs Linux.
func tie(*syscall.SysProcAttr) {}
