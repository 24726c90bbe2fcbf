// Package filestamp tells whether a file has changed, without reading it.
package filestamp

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A Stamp tells apart the states of a file, and the files that a link may lead to. That of a missing file is zero.
type Stamp struct {
	inode uint64
	size  int64
	// Modified is when the content was written, in nanoseconds since 1970.
	Modified int64
	changed  int64
}

// Of returns a file's stamp.
func Of(path string) Stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return Stamp{}
	}
	return Stamp{st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()}
}

// Text is a stamp to keep, which changes only when a plain file is written. It is empty for anything else.
func Text(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return fmt.Sprint(info.Size(), "@", info.ModTime().UnixNano())
}
