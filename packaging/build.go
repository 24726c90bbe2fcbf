package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A builder runs the Go tool in the checkout.
type builder struct{ module, root, number string }

func newBuilder(number string) (*builder, error) {
	b := &builder{number: number}
	out, err := b.goTool("linux-amd64", "list", "-m", "-f", "{{.Path}} {{.Dir}}")
	b.module, b.root, _ = strings.Cut(out, " ")
	return b, err
}

// goTool sets all that would let the builder's own environment change a program. GOARM=5 runs on every 32-bit Arm.
func (b *builder) goTool(platform string, args ...string) (string, error) {
	system, arch, _ := strings.Cut(platform, "-")
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = b.root, os.Stderr
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false",
		"GOWORK=off", "GOAMD64=v1", "GOARM64=v8.0", "GOARM=5")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s, for %s: %w", args[0], platform, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// compile returns programs of cmd, stripped and stamped.
func (b *builder) compile(platform string, names ...string) (tree, error) {
	dir, err := os.MkdirTemp("", "muster-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	args := []string{"build", "-o", dir, "-ldflags=-s -w -X " + b.module + "/internal/base/version.stamp=v" + b.number}
	for _, name := range names {
		args = append(args, "./cmd/"+name)
	}
	if _, err := b.goTool(platform, args...); err != nil {
		return nil, err
	}
	programs := tree{}
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		programs[name] = file{content, 0o755}
	}
	return programs, nil
}

// legal returns muster's licence, and those of Go and of each module that is linked for a controller or for a host.
func (b *builder) legal(platform string) (tree, error) {
	goRoot, err := b.goTool(platform, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	sources := []string{"Go\t" + goRoot}
	for _, platform := range []string{platform, "linux-amd64"} {
		const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}"
		out, err := b.goTool(platform, "list", "-deps", "-f", format, "./cmd/...")
		if err != nil {
			return nil, err
		}
		sources = append(sources, strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })...)
	}
	slices.Sort(sources)
	notices := []byte("muster's programs contain the following software.\n")
	for _, source := range slices.Compact(sources) {
		name, dir, _ := strings.Cut(source, "\t")
		text, err := licences(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		notices = fmt.Appendf(notices, "\n======== %s ========\n%s", name, text)
	}
	own, err := os.ReadFile(filepath.Join(b.root, "LICENSE"))
	return tree{"LICENSE": {own, 0o644}, "THIRD-PARTY-NOTICES": {notices, 0o644}}, err
}

func licences(dir string) (all []byte, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	legal := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|attrib)`)
	for _, entry := range entries {
		if entry.IsDir() || !legal.MatchString(entry.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		all = fmt.Appendf(all, "\n%s", text)
	}
	if all == nil {
		return nil, errors.New("it has no licence file")
	}
	return all, nil
}
