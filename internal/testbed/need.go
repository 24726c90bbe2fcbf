package testbed

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// StrictVariable names the environment variable that makes a failure of each test that lacks something, as CI wants.
const StrictVariable = "MUSTER_TEST_STRICT"

// debianPackages gives the package of each program that is not named after it.
var debianPackages = map[string]string{
	"/usr/sbin/sshd": "openssh-server", "ssh": "openssh-client", "ssh-keygen": "openssh-client", "setfacl": "acl",
	"svn": "subversion", "svnadmin": "subversion", "svnserve": "subversion", "apt-key": "apt", "/usr/bin/pip3": "python3-pip",
	"flock": "util-linux", "/usr/bin/python3": "python3", "xz": "xz-utils",
	"ps": "procps", "pgrep": "procps", "gpg": "gnupg", "/usr/share/zoneinfo/UTC": "tzdata",
}

// Need skips a test unless some programs are installed. An absolute path may name any file.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		if filepath.IsAbs(program) {
			_, err = os.Stat(program)
		}
		if err != nil {
			Lacks(t, program, "apt-get install "+cmp.Or(debianPackages[program], program))
		}
	}
}

// AnsiblePython returns a Python that has ansible-core, or skips the test.
func AnsiblePython(t testing.TB) string {
	t.Helper()
	python := os.Getenv("MUSTER_PYTHON")
	if python == "" {
		Lacks(t, "Ansible", "pip install ansible, and set MUSTER_PYTHON to that Python")
	}
	return python
}

// Lacks skips a test for want of something, and says how to get that.
func Lacks(t testing.TB, what, remedy string) {
	t.Helper()
	if os.Getenv(StrictVariable) != "" {
		t.Fatalf("needs %s: %s", what, remedy)
	}
	if !testing.Verbose() {
		announce(fmt.Sprintf("skip\t%s %s needs %s: %s\n", strings.TrimSuffix(filepath.Base(os.Args[0]), ".test"), t.Name(), what, remedy))
	}
	t.Skipf("needs %s: %s", what, remedy)
}

// announce shows a line although go test hides all that a passing package prints. It writes to the pipe or terminal that
// the go command does. A plain file would not do, since go would write over the line.
func announce(line string) {
	places := []string{"/dev/tty"}
	parent := fmt.Sprintf("/proc/%d/", os.Getppid())
	if name, _ := os.ReadFile(parent + "comm"); string(name) == "go\n" {
		places = []string{parent + "fd/1", "/dev/tty"}
	}
	for _, place := range places {
		if info, err := os.Stat(place); err != nil || info.Mode().IsRegular() {
			continue
		}
		if out, err := os.OpenFile(place, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			defer out.Close()
			_, _ = out.WriteString(line) // -v shows it too
			return
		}
	}
}
