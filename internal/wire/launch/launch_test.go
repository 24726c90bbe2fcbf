package launch

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/muster/muster/internal/wire"
)

func imageOfFile(t *testing.T, path string) []byte {
	t.Helper()
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	image, err := ReadImage(f)
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(image.Open())
	if err != nil || int64(len(content)) != image.Size() {
		t.Fatalf("%d of %d bytes, %v", len(content), image.Size(), err)
	}
	return content
}

func TestImageEndsWithItsLastSegment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("programs are not ELF here")
	}
	content := imageOfFile(t, "/bin/sh")
	trimmed, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	var end uint64
	for _, segment := range trimmed.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	if end != uint64(len(content)) || len(trimmed.Sections) > 0 {
		t.Errorf("%d bytes and %d sections, for segments that end at %d", len(content), len(trimmed.Sections), end)
	}
}

func TestWhatIsNotELFTravelsWhole(t *testing.T) {
	for _, content := range []string{"#!/bin/sh\n", "\x7fELF\x02\x01", "\x7fELF\x01\x01" + strings.Repeat("\xff", 200)} {
		path := filepath.Join(t.TempDir(), "program")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := imageOfFile(t, path); string(got) != content {
			t.Errorf("%q became %q", content, got)
		}
	}
}

func TestWhatIsAPrompt(t *testing.T) {
	for _, c := range []struct {
		own, said string
		asks      bool
	}{
		{"", "Passwort: ", true},
		{"", "Notice:\r\n密码：", true},
		{"", "Enter your password:\n", false},
		{"[key] password:", "[sudo: [key] password:] Password: ", true}, // sudo-rs
		{"[key] password:", "Password: ", false},
	} {
		var answer strings.Builder
		d := dialog{Escalation: wire.Escalation{Prompt: c.own, Password: "secret"}}
		if _, err := d.respond([]byte(c.said), &answer); err != nil || (answer.String() == "secret\n") != c.asks {
			t.Errorf("%q got %q, %v", c.said, answer.String(), err)
		}
	}
}
