package archive

import (
	"archive/tar"
	"io"
	"io/fs"

	"github.com/muster/muster/internal/host/module/act"
)

// extraction returns the action that writes what is stale, and gives the rest its attributes.
func (p *plan) extraction() act.Action {
	unpack := act.Unpack{Root: p.root, Archive: func(visit func(io.Reader) error) error {
		return p.each(func(_ *tar.Header, content io.Reader) error { return visit(content) })
	}}
	for _, m := range p.members {
		isDir := m.Typeflag == tar.TypeDir
		if !isDir && !m.stale && len(m.differences) == 0 {
			continue
		}
		member := act.Member{Name: m.name, Index: m.index, Stale: m.stale && m.index >= 0, Attributes: m.attributes}
		timed := m.stale
		switch m.Typeflag {
		case tar.TypeDir:
			member.Type, timed = fs.ModeDir, !m.kept
		case tar.TypeSymlink:
			member.Type, member.Target, timed = fs.ModeSymlink, m.Linkname, m.stale && !p.zipped()
		case tar.TypeLink:
			member.Target, timed = m.linked, false
		}
		if timed && m.index >= 0 {
			member.Modified = m.ModTime
		}
		unpack.Members = append(unpack.Members, member)
	}
	return unpack
}
