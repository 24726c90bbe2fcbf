//go:build !linux

package inspect

import (
	"errors"
	"os"
)

func getFlags(*os.File) (uint32, error)   { return 0, errors.ErrUnsupported }
func getVersion(*os.File) (uint32, error) { return 0, errors.ErrUnsupported }
