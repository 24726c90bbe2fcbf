//go:build !linux

package journal

import (
	"errors"
	"os"
)

func pin(path string, how int) (string, func(), error) { return pinByName(path, how) }

func readFlags(*os.File) int64         { return 0 }
func writeFlags(*os.File, int64) error { return errors.ErrUnsupported }

func syncData(f *os.File) error { return f.Sync() }
