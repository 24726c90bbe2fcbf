//go:build !linux

package act

import (
	"errors"
	"os"
)

func createNameless(string) (*os.File, error) { return nil, errors.ErrUnsupported }
func giveName(*os.File) error                 { return nil }

func renameNew(from, to string) error { return linkNew(from, to) }
func beingWritten(*os.File) bool      { return false }

func setFlags(*os.File, uint32) error { return errors.ErrUnsupported }
