//go:build guest

package system

import (
	"flag"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

var image = flag.String("image", "", "keep the guest's image in this `folder`")

func TestGuest(t *testing.T) {
	forEachScenario(t, "guest", func(t *testing.T) place { return boot(t, "") })
}

func TestSELinux(t *testing.T) {
	forEachScenario(t, "selinux", func(t *testing.T) place {
		return boot(t, "security=selinux "+bare("load_policy -i; restorecon -R /dev /run; runcon system_u:system_r:sshd_t:s0-s0:c0.c1023 /usr/sbin/sshd; setenforce 1"))
	})
}

// bare returns the kernel options that start a script in the place of systemd, in a third of the time. It must start sshd.
func bare(script string) string {
	return `init=/bin/sh -- -c "export PATH=/usr/sbin:/usr/bin; modprobe virtio_net; ip addr add 10.0.2.15/24 dev eth0; ip link set eth0 up; ip link set lo up; ` +
		`mkdir -p /run/sshd; ` + script + `; while :; do sleep 999; done"`
}

// muster runs in the guest here, since that is where the containers are.
func TestDocker(t *testing.T) {
	disk := t.TempDir() + "/disk.tar"
	if out, err := exec.Command("tar", "-cf", disk, "-C", "testdata/containers", ".", "-C", testbed.Programs(t), ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	p := boot(t, bare("mount -t cgroup2 cgroup2 /sys/fs/cgroup; /usr/sbin/sshd"), "-drive", "file="+disk+",format=raw,if=virtio,readonly=on")
	if out, err := exec.Command("ssh", "-F", p.dir+"/ssh", "target", "cd /srv && tar -xf /dev/vdb && sh run docker").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// emulated are the kernel options that suit emulation. At fixed addresses, QEMU translates a program's code only once.
const emulated = "norandmaps mitigations=off"

// boot starts the Debian guest.
func boot(t *testing.T, kernelOptions string, qemuOptions ...string) place {
	*image = built(t, *image, "guest", "disk.img")
	return startGuest(t, "qemu-system-x86_64", *image, "root=/dev/vda rw console=ttyS0 "+kernelOptions,
		append([]string{"-drive", "file=" + *image + "/disk.img,format=raw,if=virtio,snapshot=on"}, qemuOptions...)...)
}

// startGuest starts one that can reach nothing, from a folder with its kernel and key, and waits until it has finished starting.
func startGuest(t *testing.T, emulator, folder, kernelOptions string, qemuOptions ...string) place {
	dir, port := t.TempDir(), testbed.FreePort(t)
	qemu := exec.CommandContext(t.Context(), emulator, "-m", "1024", "-nodefaults", "-display", "none", "-serial", "file:"+dir+"/console",
		"-kernel", folder+"/vmlinuz", "-initrd", folder+"/initrd.img", "-append", "net.ifnames=0 quiet "+emulated+" "+kernelOptions,
		"-device", "virtio-rng-pci", "-netdev", fmt.Sprintf("user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:%d-:22", port),
		"-device", "virtio-net-pci,netdev=net,romfile=")
	qemu.Args = append(qemu.Args, qemuOptions...)
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = qemu.Wait() })
	write(t, dir+"/ssh", fmt.Sprintf("HostName 127.0.0.1\nPort %d\nUser root\nIdentityFile %s/id\nStrictHostKeyChecking accept-new\n"+
		"UserKnownHostsFile %s/known\nLogLevel error\nConnectTimeout 60\nControlMaster auto\nControlPersist 600\nControlPath %[3]s/master\n", port, folder, dir))
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(2 * time.Second) {
		if exec.Command("ssh", "-F", dir+"/ssh", "-S", "none", "target", "systemctl is-system-running --wait; true").Run() == nil {
			return place{dir, "ansible_ssh_timeout=60 ansible_ssh_args='-F " + dir + "/ssh'", exec.Command}
		}
		if time.Now().After(deadline) {
			t.Fatalf("the guest did not start:\n%s", read(t, dir+"/console"))
		}
	}
}
