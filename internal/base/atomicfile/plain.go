package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ReplacePlain writes a private file, which a reader finds either whole or as it was. It refuses what must not be
// replaced, such as /dev/null.
func ReplacePlain(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s cannot be written: it is a folder, a link or a device, and must be a plain file", path)
	}
	err := Replace(path, data)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path is the staged file's
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, err)
	}
	return nil
}
