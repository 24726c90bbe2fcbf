package testbed

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// SSHD is a real OpenSSH server on loopback. It stops when its test ends.
type SSHD struct {
	Host string
	Port int
	// User is the account that KeyFile logs in to. In a [Root] the key opens every account.
	User, KeyFile string
	// Config is a client configuration, for ssh -F, that knows the key, the user and the server's key, and nothing else.
	Config string

	mu  sync.Mutex
	log strings.Builder
}

// StartSSHD starts a server as the current user. Each option is a line of sshd_config.
func StartSSHD(t testing.TB, options ...string) *SSHD {
	t.Helper()
	Need(t, "/usr/sbin/sshd", "ssh", "ssh-keygen")
	me, err := user.Current()
	check(t, err)
	if os.Getuid() == 0 {
		check(t, os.MkdirAll("/run/sshd", 0o755)) // which its service would have made
	}
	dir := t.TempDir()
	return startSSHD(t, exec.Command, dir, dir, me.Username, append(options, "UsePAM no", "PasswordAuthentication no"))
}

// startSSHD keeps its files in a folder that the server knows as inside.
func startSSHD(t testing.TB, command func(string, ...string) *exec.Cmd, dir, inside, login string, options []string) *SSHD {
	t.Helper()
	client := t.TempDir()
	s := &SSHD{Host: "127.0.0.1", User: login, KeyFile: filepath.Join(client, "key"), Config: filepath.Join(client, "config")}
	knownHosts := filepath.Join(client, "known_hosts")
	write(t, filepath.Join(dir, "authorized_keys"), newKey(t, s.KeyFile))
	write(t, knownHosts, "* "+newKey(t, filepath.Join(dir, "host_key")))
	write(t, s.Config, fmt.Sprintf("IdentityFile %q\nIdentitiesOnly yes\nUser %s\nUserKnownHostsFile %q\n", s.KeyFile, login, knownHosts)+
		"KexAlgorithms curve25519-sha256\n") // a third of the default's time
	options = append(options, "HostKey "+inside+"/host_key", "AuthorizedKeysFile "+inside+"/authorized_keys", "PidFile none",
		"StrictModes no", "PermitRootLogin yes", "KbdInteractiveAuthentication no", "Subsystem sftp internal-sftp")
	if !strings.Contains(strings.Join(options, "\n"), "MaxStartups ") { // of this one alone, sshd may take the last value
		options = append(options, "MaxStartups 200")
	}
	write(t, filepath.Join(dir, "sshd_config"), strings.Join(options, "\n")+"\n")
	var said string
	for range 5 { // something else may take the port first
		s.Port = FreePort(t)
		address := fmt.Sprintf("ListenAddress=%s:%d", s.Host, s.Port)
		if said = s.serve(t, command("/usr/sbin/sshd", "-D", "-e", "-f", inside+"/sshd_config", "-o", address)); said == "" {
			return s
		}
	}
	t.Fatalf("sshd did not start: %s", said)
	return nil
}

// serve starts sshd, and returns what it said if it did not come to listen.
func (s *SSHD) serve(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	log, err := cmd.StderrPipe()
	check(t, err)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v (Debian's package is openssh-server)", err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	said := "it said:"
	for lines := bufio.NewScanner(log); lines.Scan(); said += "\n" + lines.Text() {
		if strings.HasPrefix(lines.Text(), "Server listening") {
			go s.keep(lines)
			return ""
		}
	}
	return said
}

func (s *SSHD) keep(lines *bufio.Scanner) {
	for lines.Scan() {
		s.mu.Lock()
		s.log.WriteString(lines.Text() + "\n")
		s.mu.Unlock()
	}
}

// Logged counts how often the server has logged some text so far.
func (s *SSHD) Logged(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Count(s.log.String(), text)
}

// Vars returns the inventory variables that reach the server, as the rest of a host's line in an INI inventory.
func (s *SSHD) Vars() string {
	return fmt.Sprintf("ansible_host=%s ansible_port=%d ansible_ssh_common_args='-F %s'", s.Host, s.Port, s.Config)
}

// FreePort returns a port of loopback on which nothing listens.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// newKey makes a key pair and returns its public half.
func newKey(t testing.TB, path string) string {
	t.Helper()
	run(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path))
	public, err := os.ReadFile(path + ".pub")
	check(t, err)
	return string(public)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o644))
}
