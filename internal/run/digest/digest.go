// Package digest finds the files that a run depends on, and sums them up, so that a later run can tell whether any has
// changed.
package digest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/config"
)

// The most that a digest covers.
const (
	maxFiles = 200_000
	maxBytes = 8 << 30
)

// tree walks files as a run could read them: through symbolic links, and each folder once.
type tree struct {
	ctx context.Context
	// skipped are the absolute paths that runs write to, and so cannot be pinned.
	skipped []string
	visit   func(path string, info fs.FileInfo) error

	entered map[string]bool
	files   int
	bytes   int64
}

// walk visits path and all under it, in a fixed order. The info is nil for what is missing or cannot be reached.
func (t *tree) walk(path string) error {
	if name := filepath.Base(path); slices.Contains([]string{".git", ".hg", ".svn", "__pycache__"}, name) || filepath.Ext(name) == ".retry" {
		return nil
	}
	if absolute, _ := filepath.Abs(path); slices.Contains(t.skipped, absolute) {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return t.visit(path, nil)
	}
	if t.files++; info.Mode().IsRegular() {
		t.bytes += info.Size()
	}
	if t.files > maxFiles || t.bytes > maxBytes {
		return diag.Errorf(diag.Config, diag.Pos{}, "A review covers at most %d files and %d GiB, and passed that at %s.", maxFiles, maxBytes>>30, path).
			WithHint("Give the project a folder of its own.")
	}
	if err := t.ctx.Err(); err != nil {
		return err
	}
	if err := t.visit(path, info); err != nil || !info.IsDir() {
		return err
	}
	return t.enter(path)
}

func (t *tree) enter(dir string) error {
	resolved, _ := filepath.EvalSymlinks(dir)
	if t.entered[resolved] {
		return nil
	}
	if t.entered == nil {
		t.entered = map[string]bool{}
	}
	t.entered[resolved] = true
	entries, _ := os.ReadDir(dir) // a run cannot list it either
	for _, entry := range entries {
		if err := t.walk(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// Digest sums up a request and some files.
type Digest struct {
	sum hash.Hash
	// Newest is the file that was written last, which is the first suspect when two digests differ.
	Newest  string
	written time.Time
}

// New sums up the text of a request, and all under the sources but what the settings have muster itself write.
func New(ctx context.Context, cfg *config.Config, request string, sources []string) (*Digest, error) {
	d := &Digest{sum: sha256.New()}
	fmt.Fprintln(d.sum, request)
	t := &tree{ctx: ctx, skipped: written(cfg), visit: d.add}
	for _, source := range sources {
		if err := t.walk(source); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Each gives visit what [New] would take in of each file and link.
func Each(ctx context.Context, cfg *config.Config, sources []string, visit func(path, sum string)) error {
	t := &tree{ctx: ctx, skipped: written(cfg), visit: func(path string, info fs.FileInfo) error {
		d := &Digest{sum: sha256.New()}
		empty := d.String()
		if err := d.add(path, info); err != nil || d.String() == empty {
			return err
		}
		visit(path, d.String())
		return nil
	}}
	for _, source := range sources {
		if err := t.walk(source); err != nil {
			return err
		}
	}
	return nil
}

func (d *Digest) String() string { return fmt.Sprintf("sha256:%x", d.sum.Sum(nil)) }

// add takes in a name, where it leads if it is a link, and a file's mode and content. Times do not count, nor do
// folders in themselves.
func (d *Digest) add(path string, info fs.FileInfo) error {
	if target, err := os.Readlink(path); err == nil {
		fmt.Fprintf(d.sum, "%q -> %q\n", path, target)
	}
	if info == nil || !info.Mode().IsRegular() {
		return nil
	}
	if info.ModTime().After(d.written) {
		d.Newest, d.written = path, info.ModTime()
	}
	content := sha256.New()
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		_, err = io.CopyN(content, f, info.Size())
	}
	fmt.Fprintf(d.sum, "%q %v %t %x\n", path, info.Mode(), err == nil, content.Sum(nil))
	return nil
}
