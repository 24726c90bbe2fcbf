package helper

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/module"
)

// A session knows the files from which sudo and PAM built this process's environment, limits, groups and right to
// exist. Ansible escalates anew for each task, so a playbook may count on an edit to them applying at once.
type session struct {
	mu       sync.Mutex
	files    []stampedFile
	accounts []stampedFile
	identity string
	expired  bool
}

type stampedFile struct {
	path  string
	stamp stamp
}

// A stamp changes whenever a file does. That of a missing file is zero.
type stamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return stamp{}
	}
	return stamp{st.Ino, st.Size, st.Ctim}
}

func stampAll(paths ...string) []stampedFile {
	files := make([]stampedFile, len(paths))
	for i, path := range paths {
		files[i] = stampedFile{path, stampOf(path)}
	}
	return files
}

func anyChanged(files []stampedFile) bool {
	return slices.ContainsFunc(files, func(f stampedFile) bool { return stampOf(f.path) != f.stamp })
}

func newSession() *session {
	paths := []string{
		"/etc/environment", "/etc/default/locale", "/etc/locale.conf", "/etc/security/pam_env.conf",
		"/etc/security/limits.conf", "/etc/sudoers", "/etc/doas.conf", "/etc/login.defs", "/etc/profile",
		"/etc/pam.d/sudo", "/etc/pam.d/su",
	}
	for _, name := range []string{".pam_environment", ".profile", ".bash_profile", ".bashrc"} {
		paths = append(paths, filepath.Join(os.Getenv("HOME"), name))
	}
	for _, dir := range []string{"/etc/security/limits.d", "/etc/sudoers.d", "/etc/profile.d"} {
		paths = append(paths, dir)
		entries, _ := os.ReadDir(dir) // where it cannot be listed, the folder's own stamp shows what comes and goes
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return &session{files: stampAll(paths...), accounts: stampAll("/etc/passwd", "/etc/group"), identity: identity()}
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
	return s.expired
}

// identity returns this user's line of /etc/passwd, and the ids of the groups that list the user.
func identity() string {
	var user, groups []string
	for _, fields := range table("/etc/passwd") {
		if user == nil && fields[2] == strconv.Itoa(os.Getuid()) {
			user = fields
		}
	}
	for _, fields := range table("/etc/group") {
		if user != nil && slices.Contains(strings.Split(fields[3], ","), user[0]) {
			groups = append(groups, fields[2])
		}
	}
	return fmt.Sprint(user, groups)
}

func table(path string) (rows [][]string) {
	content, _ := module.ReadText(path) // without the file there are no rows
	for line := range strings.Lines(content) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) >= 4 {
			rows = append(rows, fields)
		}
	}
	return rows
}
