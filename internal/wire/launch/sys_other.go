//go:build !linux

package launch

import "syscall"

// These need Linux.

func tie(*syscall.SysProcAttr) {}
func resize(uintptr, int)      {}
