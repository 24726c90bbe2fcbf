package transport

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/muster/muster/internal/launch"
)

// The two helpers. A build for another platform has its system and architecture after its name.
const (
	everydayHelper = "muster-helper"
	fullHelper     = "muster-helper-full"
)

const ownPlatform = runtime.GOOS + "-" + runtime.GOARCH

// platformOf turns what uname -sm prints into Go's names, such as linux-amd64.
func platformOf(uname string) (string, error) {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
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
		return "", fmt.Errorf("uname -sm printed %q, which is no platform", uname)
	}
	return system + "-" + machine, nil
}

// A shelf finds the helpers that came with muster.
type shelf struct {
	self string // muster's own file

	mu     sync.Mutex
	images map[string]*launch.Image // by path
	files  []*os.File
}

// find returns the file of a helper. Where it is missing, one with more modules will do, and muster has them all.
func (s *shelf) find(name, platform string) (string, error) {
	self := s.self
	if self == "" {
		var err error
		if self, err = os.Executable(); err != nil {
			return "", err
		}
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

// image returns a helper for the system that uname describes; an empty uname is this machine.
func (s *shelf) image(name, uname string) (*launch.Image, error) {
	platform, err := platformOf(cmp.Or(uname, runtime.GOOS+" "+runtime.GOARCH))
	if err != nil {
		return nil, err
	}
	path, err := s.find(name, platform)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if image := s.images[path]; image != nil {
		return image, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s.files = append(s.files, f)
	s.images[path], err = launch.ReadImage(f)
	return s.images[path], err
}

func (s *shelf) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		f.Close()
	}
}
