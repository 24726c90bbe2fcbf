package bench

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// raceCopy times a copy task beside another program. Each starts without dest, and check looks at what it leaves.
func raceCopy(b *testing.B, src string, peer func(server *testbed.SSHD, dest string) *exec.Cmd, check func(dest string)) {
	server, ours, dest := startServer(b), muster(b), filepath.Join(b.TempDir(), "dest")
	args := project(func(int) map[string]string {
		return map[string]string{
			"hosts.ini": "far " + server.Vars(),
			"site.yml":  playHeader + fmt.Sprintf("  tasks:\n    - copy: {src: %q, dest: %q}\n", src, dest),
		}
	}).args(b, 0)
	fresh := func(cmd *exec.Cmd) sample {
		must(b, os.RemoveAll(dest))
		defer check(dest)
		return measure(b, cmd)
	}
	var own, theirs samples
	for b.Loop() {
		own, theirs = append(own, fresh(ours.cmd(b, args...))), append(theirs, fresh(peer(server, dest)))
	}
	own.median().report(b)
	own.median().beside(b, peer(server, dest).Args[0], theirs.median())
}

// BenchmarkCopyLarge sends 1 GiB that does not compress.
func BenchmarkCopyLarge(b *testing.B) {
	src := filepath.Join(b.TempDir(), "large")
	file, err := os.Create(src)
	must(b, err)
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), 1<<30)
	must(b, err)
	must(b, file.Close())
	raceCopy(b, src, func(server *testbed.SSHD, dest string) *exec.Cmd {
		return exec.Command("scp", "-F", server.Config, "-P", strconv.Itoa(server.Port), src, server.Host+":"+dest)
	}, func(dest string) { must(b, exec.Command("cmp", src, dest).Run()) })
}

// BenchmarkCopyTree sends 5,000 small files in 100 folders.
func BenchmarkCopyTree(b *testing.B) {
	files := map[string]string{}
	for i := range 5000 {
		files[fmt.Sprintf("tree/part%d/file%d", i%100, i)] = strings.Repeat(strconv.Itoa(i)+"\n", 1+i%400)
	}
	src := testbed.Tree(b, files) + "/tree/"
	raceCopy(b, src, func(server *testbed.SSHD, dest string) *exec.Cmd {
		return exec.Command("rsync", "-r", "-e", fmt.Sprintf("ssh -F %s -p %d", server.Config, server.Port), src, server.Host+":"+dest)
	}, func(dest string) {
		if !maps.Equal(snapshot(b, src), snapshot(b, dest+"/")) {
			b.Fatal("the copy differs from its source")
		}
	})
}
