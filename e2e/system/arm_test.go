//go:build guest

package system

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// One Arm kernel runs the helpers for 64 bits and, under a shell of that personality, those for 32.
func TestArm(t *testing.T) {
	programs := t.TempDir()
	if err := os.CopyFS(programs, os.DirFS(testbed.Programs(t))); err != nil {
		t.Fatal(err)
	}
	for _, arch := range []string{"arm64", "arm"} {
		for _, helper := range []string{"muster-helper", "muster-helper-full"} {
			build := exec.Command("go", "build", "-o", programs+"/"+helper+"-linux-"+arch, "../../cmd/"+helper)
			build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch, "GOARM=5")
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		}
	}
	p := startGuest(t, "qemu-system-aarch64", built(t, "", "arm", "initrd.img"), "console=ttyAMA0", "-machine", "virt", "-cpu", "cortex-a57")
	write(t, p.dir+"/hosts", "wide machine=aarch64 "+p.host+"\nnarrow machine=armv8l ansible_shell_executable=/bin/sh32 "+p.host+"\n")
	for _, want := range []string{"changed=5 ", "changed=0 "} {
		muster := exec.Command(programs+"/muster", "playbook", "-i", p.dir+"/hosts", "testdata/arm/play.yml")
		muster.Env = []string{"HOME=" + p.dir, "PATH=/usr/bin", "MUSTER_SLOW_WAY=never"}
		if out, err := muster.CombinedOutput(); err != nil || strings.Count(string(out), want) != 2 {
			t.Fatalf("%v, and not %sfor both hosts:\n%s", err, want, out)
		}
	}
}
