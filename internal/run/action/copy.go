package action

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/native/files"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/secret/vault"
	"github.com/muster/muster/internal/wire"
)

// sources offers files on the controller to hosts, and works out each checksum once however many hosts ask.
type sources struct {
	digests sync.Map // from fingerprint to a func() (digest, error)
}

// fingerprint changes whenever a file does, provided that its last change lies further back than the clock's grain.
type fingerprint struct {
	path          string
	inode         uint64
	size, changed int64
}

type digest struct {
	sha1    string
	size    int64
	isVault bool
}

// sniffed is how much of a file shows whether it is a vault.
const sniffed = 32

// headHasher keeps the start of what it hashes.
type headHasher struct {
	files.Measure
	head []byte
}

func (s *headHasher) Write(p []byte) (int, error) {
	if s.head == nil {
		s.head = bytes.Clone(p[:min(len(p), sniffed)])
	}
	return s.Measure.Write(p)
}

// clockGrain is the coarsest step that file times are expected to have.
const clockGrain = 2 * time.Second

// offer returns a file as a payload, decrypted if it is a vault and that is wanted.
func (s *sources) offer(t *Task, path string, decrypt bool) (wire.Payload, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return wire.Payload{}, payloadError(t, &fs.PathError{Op: "read", Path: path, Err: err})
	}
	payload := inspect.Payload(controller, path, stat.Size)
	read := sync.OnceValues(func() (digest, error) {
		content := &headHasher{Measure: files.Measure{Hash: sha1.New()}}
		sum, err := payload.Digest(content)
		return digest{sum, content.Length, vault.IsEncrypted(content.head)}, err
	})
	if time.Since(time.Unix(stat.Ctim.Unix())) > clockGrain {
		shared, _ := s.digests.LoadOrStore(fingerprint{path, stat.Ino, stat.Size, stat.Ctim.Nano()}, read)
		read = shared.(func() (digest, error))
	}
	found, err := read()
	if err == nil && found.isVault && decrypt {
		plain, err := t.Files.Bytes(path)
		if err != nil && len(t.Files.Keyring.Secrets) == 0 {
			err = fail.Errorf("A vault password or secret must be specified to decrypt %s", path)
		}
		return wire.TextPayload(string(plain)), payloadError(t, err)
	}
	return wire.Payload{Size: found.size, SHA1: found.sha1, Open: payload.Open}, payloadError(t, err)
}

func payloadError(t *Task, err error) error {
	if err == nil {
		return nil
	}
	return diag.Locate(err, diag.Payload, t.Pos)
}

// findSource looks for what a task names, keeping a final slash.
func findSource(t *Task, subdir, name string) (string, fs.FileInfo, error) {
	path, err := t.Files.Find(t.Search, subdir, name)
	if err != nil {
		return "", nil, payloadError(t, err)
	}
	if strings.HasSuffix(name, "/") {
		path = strings.TrimRight(path, "/") + "/"
	}
	info, err := os.Stat(path)
	// Reading a pipe or a device may never end.
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() && path != os.DevNull {
		err = fmt.Errorf("%s is not a file or a folder, so it cannot be a source", path)
	}
	return path, info, payloadError(t, err)
}

// flag reads an argument that the controller needs before the module has checked it.
func flag(t *Task, name string, unset bool) bool {
	if truth, ok := value.Bool(t.Args.At(name)); ok {
		return truth
	}
	return unset
}

// readLoosely settles the flags for which Ansible takes whatever is not true, null too, for false.
func readLoosely(t *Task, names ...string) {
	for _, name := range names {
		if t.Args.Has(name) {
			t.Args.Set(name, flag(t, name, false))
		}
	}
}

func (s *sources) copy(ctx context.Context, t *Task) (*wire.Result, error) {
	if readLoosely(t, "remote_src"); !flag(t, "remote_src", false) {
		readLoosely(t, "follow")
	}
	src, content := t.Args.At("src"), t.Args.At("content")
	switch {
	case !value.Truth(src) && content == nil:
		return nil, payloadError(t, errors.New("src (or content) is required"))
	case !value.Truth(t.Args.At("dest")):
		return nil, payloadError(t, errors.New("dest is required"))
	case value.Truth(src) && content != nil:
		return nil, payloadError(t, errors.New("src and content are mutually exclusive"))
	case content != nil:
		t.Args.Delete("content")
		if t.Args.Delete("remote_src"); t.Args.At("mode") == "preserve" {
			t.Args.Set("mode", 0o600) // that of the file in which Ansible stages content
		}
		return deliver(ctx, t, wire.TextPayload(contentText(content)))
	case flag(t, "remote_src", false):
		return deliver(ctx, t)
	}
	path, info, err := findSource(t, "files", value.Str(src))
	if err != nil {
		return nil, err
	}
	if t.Args.Set("src", path); info.IsDir() {
		return s.copyTree(ctx, t, path, info)
	}
	preserveMode(t, info)
	if payloads := s.offerLarge(t, path, info); payloads != nil {
		return deliver(ctx, t, payloads...)
	}
	payload, err := s.offer(t, path, flag(t, "decrypt", true))
	if err != nil {
		return nil, err
	}
	return deliver(ctx, t, payload)
}

func contentText(content any) string {
	switch content := content.(type) {
	case *value.Dict, *value.List, value.Tuple:
		return value.JSON(content, value.JSONStyle{})
	case value.Bytes:
		return string(content)
	}
	return value.Str(content)
}

// controller reads this machine's files as modules read a host's.
var controller = inspect.NewLocal(context.Background(), inspect.Env{})

// perm returns a file's permissions, with the setuid, setgid and sticky bits.
func perm(info fs.FileInfo) int64 { return int64(info.Sys().(*syscall.Stat_t).Mode & 0o7777) }

func preserveMode(t *Task, source fs.FileInfo) {
	if t.Args.At("mode") == "preserve" {
		t.Args.Set("mode", perm(source))
	}
}

// copyTree describes a whole tree in one call. The host then asks for the files that differ.
func (s *sources) copyTree(ctx context.Context, t *Task, root string, info fs.FileInfo) (*wire.Result, error) {
	tree, err := files.Walk(controller, root, flag(t, "local_follow", true))
	if err != nil {
		return nil, payloadError(t, err)
	}
	var payloads []wire.Payload
	for _, entry := range tree {
		if entry.Kind == "file" {
			payload, err := s.offer(t, filepath.Join(root, entry.Path), flag(t, "decrypt", true))
			if err != nil {
				return nil, err
			}
			payloads = append(payloads, payload)
		}
	}
	entries := &value.List{}
	for _, entry := range files.Rooted(root, perm(info), tree) {
		entries.Items = append(entries.Items, entry.Data())
	}
	t.Args.Set("_tree", entries)
	return deliver(ctx, t, payloads...)
}

func deliver(ctx context.Context, t *Task, payloads ...wire.Payload) (*wire.Result, error) {
	return t.Remote.Call(ctx, &wire.Call{Module: "copy", Args: t.Args, Payloads: payloads})
}
