//go:build !linux

package module

import (
	"errors"
	"os"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func getFlags(*os.File) (uint32, error)   { return 0, errors.ErrUnsupported }
func setFlags(*os.File, uint32) error     { return errors.ErrUnsupported }
func getVersion(*os.File) (uint32, error) { return 0, errors.ErrUnsupported }
