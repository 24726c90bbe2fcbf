package helper

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire/launch"
)

// A session knows the files that this process has read once and for all, or from which its shell, sudo and PAM built
// its environment, limits, groups and right to exist. Ansible starts each task anew, so a playbook may count on an
// edit to them applying at once.
type session struct {
	escalated bool

	mu       sync.Mutex
	files    []stampedFile
	accounts []stampedFile
	identity string
	network  bool // its files are among those watched
	expired  bool
}

type stampedFile struct {
	path  string
	stamp filestamp.Stamp
}

func stampAll(paths ...string) []stampedFile {
	files := make([]stampedFile, len(paths))
	for i, path := range paths {
		files[i] = stampedFile{path, filestamp.Of(path)}
	}
	return files
}

func anyChanged(files []stampedFile) bool {
	return slices.ContainsFunc(files, func(f stampedFile) bool { return filestamp.Of(f.path) != f.stamp })
}

func inHome(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(os.Getenv("HOME"), name))
	}
	return paths
}

// shellFiles are those that the user's shell reads even where it is to run just one command.
func shellFiles() []string {
	switch filepath.Base(os.Getenv("SHELL")) {
	case "bash":
		return append(inHome(".bashrc"), "/etc/bash.bashrc", "/etc/bashrc")
	case "zsh":
		return append(inHome(".zshenv"), "/etc/zshenv", "/etc/zsh/zshenv")
	case "csh", "tcsh":
		return append(inHome(".cshrc", ".tcshrc"), "/etc/csh.cshrc")
	case "fish":
		return append(inHome(".config/fish/config.fish"), "/etc/fish/config.fish")
	}
	return nil
}

func newSession(role launch.Role) *session {
	switch role {
	case launch.Job:
		return &session{}
	case launch.Serve:
		return &session{files: stampAll(shellFiles()...)}
	}
	paths := []string{
		"/etc/environment", "/etc/default/locale", "/etc/locale.conf", "/etc/security/pam_env.conf",
		"/etc/security/limits.conf", "/etc/sudoers", "/etc/doas.conf", "/etc/login.defs", "/etc/profile",
		"/etc/pam.d/sudo", "/etc/pam.d/su",
	}
	paths = slices.Concat(paths, shellFiles(), inHome(".pam_environment", ".profile", ".bash_profile"))
	for _, dir := range []string{"/etc/security/limits.d", "/etc/sudoers.d", "/etc/profile.d"} {
		paths = append(paths, dir)
		entries, _ := os.ReadDir(dir) // where it cannot be listed, the folder's own stamp shows what comes and goes
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return &session{escalated: true, files: stampAll(paths...), accounts: stampAll("/etc/passwd", "/etc/group"), identity: identity()}
}

// watchNetwork is called before a module that may use the network. Go's resolver does not look at its files again
// for five seconds, and the system's certificates are loaded only once.
func (s *session) watchNetwork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.network {
		s.network = true
		s.files = append(s.files, stampAll("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/ssl/certs",
			"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem")...)
	}
}

// stale reports whether a new session could differ from this one. Other people's accounts make no difference.
func (s *session) stale() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.expired && anyChanged(s.accounts) {
		s.accounts = stampAll("/etc/passwd", "/etc/group")
		s.expired = identity() != s.identity
	}
	s.expired = s.expired || anyChanged(s.files)
	stale := s.expired
	if stale && !s.escalated {
		// A login's helper says so once. It is then asked to start the helper that takes its place.
		s.files, s.expired = nil, false
	}
	return stale
}

// identity returns this user's line of /etc/passwd, and the groups that list the user.
func identity() string {
	host := inspect.NewLocal(context.Background(), inspect.Env{})
	user := inspect.LocalUser(host, int64(os.Getuid()))
	if user == nil {
		return ""
	}
	groups, _ := inspect.LocalGroupsOf(host, user[0]) // without the file there are none
	return fmt.Sprint(user, groups)
}
