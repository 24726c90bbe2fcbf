//go:build !linux

package module

import (
	"errors"
	"os"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func createNameless(string) (*os.File, error) { return nil, errors.ErrUnsupported }
func giveName(*os.File) error                 { return nil }

func renameNew(from, to string) error { return linkNew(from, to) }
func beingWritten(*os.File) bool      { return false }

func getFlags(*os.File) (uint32, error)   { return 0, errors.ErrUnsupported }
func setFlags(*os.File, uint32) error     { return errors.ErrUnsupported }
func getVersion(*os.File) (uint32, error) { return 0, errors.ErrUnsupported }
