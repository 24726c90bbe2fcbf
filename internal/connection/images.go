package connection

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// The two helpers. A build for another platform has its system and architecture after its name.
const (
	everydayHelper = "muster-helper"
	fullHelper     = "muster-helper-full"
)

const ownPlatform = runtime.GOOS + "-" + runtime.GOARCH

// platformOf turns what uname -sm prints into Go's names, such as linux-amd64.
func platformOf(host launch.Host) (string, error) {
	system, machine := strings.ToLower(host.System), strings.ToLower(host.Machine)
	switch {
	case machine == "x86_64":
		machine = "amd64"
	case machine == "aarch64":
		machine = "arm64"
	case machine == "loongarch64":
		machine = "loong64"
	case strings.HasPrefix(machine, "armv"):
		machine = "arm"
	case len(machine) == 4 && machine[0] == 'i' && strings.HasSuffix(machine, "86"):
		machine = "386"
	}
	// It becomes part of a path on the controller.
	if system == "" || machine == "" || strings.Trim(system+machine, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return "", fmt.Errorf("uname -sm printed %q, which is no platform", host.System+" "+host.Machine)
	}
	return system + "-" + machine, nil
}

// helperFiles finds the helpers that came with muster.
type helperFiles struct {
	self string // muster's own file

	mu     sync.Mutex
	images map[imageKey]*launch.Image
	files  []*os.File
}

type imageKey struct {
	path    string
	packing wire.Packing
	summed  bool
}

// program returns muster's own file.
func (s *helperFiles) program() (string, error) {
	if s.self != "" {
		return s.self, nil
	}
	return os.Executable()
}

// find returns the file of a helper. Where it is missing, one with more modules will do, and muster has them all.
func (s *helperFiles) find(name, platform string) (string, error) {
	self, err := s.program()
	if err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(self); err == nil {
		self = resolved
	}
	bin := filepath.Dir(self)
	for _, name := range []string{name, fullHelper} {
		candidates := []string{filepath.Join(bin, name+"-"+platform), filepath.Join(bin, "../lib/muster", name+"-"+platform)}
		if platform == ownPlatform {
			candidates = append([]string{filepath.Join(bin, name)}, candidates...)
		}
		for _, path := range candidates {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return path, nil
			}
		}
	}
	if platform == ownPlatform {
		return self, nil
	}
	system, arch, _ := strings.Cut(platform, "-")
	return "", fmt.Errorf("there is no %s-%s in %s: take it from a release, or build ./cmd/%[1]s with CGO_ENABLED=0 GOOS=%[4]s GOARCH=%[5]s",
		name, platform, bin, system, arch)
}

// image returns a helper for a host.
func (s *helperFiles) image(name string, host launch.Host, summed bool) (*launch.Image, error) {
	platform, err := platformOf(host)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(platform, "linux-") && host.System != runtime.GOOS { // the controller's own is named as Go names it
		return nil, fmt.Errorf("its system is %s, not Linux", host.System)
	}
	path, err := s.find(name, platform)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := imageKey{path, host.Packing, summed}
	if image := s.images[key]; image != nil {
		return image, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s.files = append(s.files, f)
	image, err := launch.ReadImage(f)
	if err == nil && summed {
		hash := sha256.New()
		_, err = io.Copy(hash, image.Open())
		image.Sum = hex.EncodeToString(hash.Sum(nil))
	}
	if err == nil && host.Packing != wire.Unpacked {
		image, err = pack(image, host.Packing)
	}
	s.images[key] = image
	return image, err
}

// pack halves an image, at the level that keeps the first host waiting least. A small window saves the host most of the
// time of unpacking.
func pack(image *launch.Image, packing wire.Packing) (*launch.Image, error) {
	var content bytes.Buffer
	content.Grow(int(image.Size() / 2))
	var w io.WriteCloser
	if packing == wire.Zstd { // the options are valid
		w, _ = zstd.NewWriter(&content, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(256<<10), zstd.WithEncoderConcurrency(1))
	} else {
		w, _ = gzip.NewWriterLevel(&content, 3)
	}
	if _, err := io.Copy(w, image.Open()); err != nil {
		return nil, err
	}
	err := w.Close()
	packed := launch.ImageOf(content.Bytes(), packing)
	packed.Dynamic, packed.Sum = image.Dynamic, image.Sum
	return packed, err
}

func (s *helperFiles) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		f.Close()
	}
}
