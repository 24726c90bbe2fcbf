package rsync

import (
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/testbed"
)

func TestSynchronize(t *testing.T) {
	testbed.Need(t, "rsync")
	const trees = "mkdir s d; echo a >s/a; echo b >s/b; echo x >d/x; touch -d 2001-01-01 s d; "
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "delete", Given: trees, Task: "synchronize: {src: s/, dest: d, delete: yes, times: no, checksum: yes}", Varies: "cmd", QuietAgain: "rsync", Then: "diff -r s d"},
		{Name: "options", Given: trees, Task: "synchronize: {src: s, dest: d, rsync_opts: [--exclude=b]}", Varies: "cmd", QuietAgain: "rsync", Then: "test -f d/s/a; test ! -e d/s/b"},
		{Name: "dest inside link_dest", Given: trees, Task: "synchronize: {src: s/, dest: $DIR/d/new, link_dest: [$DIR/d]}", Fails: "would cause recursion"},
		{Name: "missing", Task: "synchronize: {src: s, dest: d}", Fails: "No such file"},
	})
}
