package record

import (
	"sync"

	"github.com/ncruces/go-sqlite3/vfs"
)

// readOnlyFiles names a file layer for a store that cannot be written. SQLite asks to write its log even then, and
// expects to be given it for reading instead, which the driver's own layer does not do.
var readOnlyFiles = sync.OnceValue(func() string {
	const name = "muster-read-only"
	vfs.Register(name, readOnly{vfs.Find("").(vfs.VFSFilename)})
	return name
})

type readOnly struct{ vfs.VFSFilename }

func (r readOnly) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_WAL != 0 {
		flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	}
	return r.VFSFilename.OpenFilename(name, flags)
}
