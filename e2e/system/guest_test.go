//go:build guest

package system

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

var image = flag.String("image", "", "keep the guest's image in this `folder`")

func TestGuest(t *testing.T) {
	if *image == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatal(err)
		}
		*image = cache + "/muster-guest"
	}
	if _, err := os.Stat(*image + "/disk.img"); err != nil {
		if out, err := exec.CommandContext(t.Context(), "./build-guest", *image).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	forEachScenario(t, "guest", boot)
}

// emulated are the kernel options that suit emulation. At fixed addresses, QEMU translates a program's code only once.
const emulated = "norandmaps mitigations=off"

// boot starts a guest that can reach nothing, and waits until it has finished starting.
func boot(t *testing.T) place {
	dir, port := t.TempDir(), testbed.FreePort(t)
	qemu := exec.CommandContext(t.Context(), "qemu-system-x86_64", "-m", "1024", "-nodefaults", "-display", "none", "-serial", "file:"+dir+"/console",
		"-kernel", *image+"/vmlinuz", "-initrd", *image+"/initrd.img", "-append", "root=/dev/vda rw console=ttyS0 net.ifnames=0 quiet "+emulated,
		"-drive", "file="+*image+"/disk.img,format=raw,if=virtio,snapshot=on", "-device", "virtio-rng-pci",
		"-nic", fmt.Sprintf("user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:%d-:22", port))
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = qemu.Wait() })
	write(t, dir+"/ssh", fmt.Sprintf("HostName 127.0.0.1\nPort %d\nUser root\nIdentityFile %s/id\nStrictHostKeyChecking accept-new\n"+
		"UserKnownHostsFile %s/known\nLogLevel error\nConnectTimeout 60\nControlMaster auto\nControlPersist 600\nControlPath %[3]s/master\n", port, *image, dir))
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(2 * time.Second) {
		if exec.Command("ssh", "-F", dir+"/ssh", "-S", "none", "target", "systemctl is-system-running --wait; true").Run() == nil {
			return place{dir, "ansible_ssh_timeout=60 ansible_ssh_args='-F " + dir + "/ssh'", exec.Command}
		}
		if time.Now().After(deadline) {
			t.Fatalf("the guest did not start:\n%s", read(t, dir+"/console"))
		}
	}
}
