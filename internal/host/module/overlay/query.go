package overlay

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/process"
)

// A program sees the host and not the overlay, so its answer is in doubt if anything is pending where it looks.

// looksAt lists where programs look. Any other may look anywhere.
func looksAt(program string) (paths []string, known bool) {
	switch program {
	case "iconv", "gpg", "matchpathcon", "crontab", "file":
		return nil, true
	case "getent":
		return []string{"/etc"}, true
	case "systemctl", "service", "rc-service":
		return []string{"/etc/systemd", "/lib/systemd", "/usr/lib/systemd", "/run/systemd", "/etc/init.d"}, true
	case "busctl", "firewall-cmd", "firewall-offline-cmd":
		return []string{"/etc/firewalld", "/usr/lib/firewalld", "/run"}, true
	case "apt-get", "apt-cache", "apt-config", "apt-key", "apt-helper", "dpkg-query", "dpkg-deb":
		return []string{"/etc/apt", "/var/lib/apt", "/var/lib/dpkg"}, true
	}
	return nil, false
}

// answerTo returns the name under which the pending answer to a query is kept. No file can have it.
func answerTo(c process.Cmd) string {
	return "/\x00answers/" + strings.ReplaceAll(c.String(), "/", "\x00")
}

// Query implements [inspect.Reader].
func (v *View) Query(c process.Cmd) (process.Output, error) {
	if v.tree.count == 0 {
		return v.real.Query(c)
	}
	answer, doubt := v.tree.under(answerTo(c))
	if v.note(doubt, false); answer.isNew() {
		text, err := v.content(place{path: "the crontab", node: answer})
		return process.Output{Cmd: c, Stdout: text}, err
	}
	program := filepath.Base(c.Argv[0])
	if last := len(c.Argv) - 1; program == "file" {
		if at, _ := v.find(c.Argv[last], false); at.node.isNew() && at.inode.IsRegular() {
			text, _ := v.content(at)
			c.Argv = append(slices.Clone(c.Argv[:last]), "-")
			return v.real.Query(c.WithStdin(text))
		}
	}
	paths, known := looksAt(program)
	if !known && v.module != "setup" { // facts come from files; its programs ask the kernel
		paths = []string{"/"}
	}
	for _, word := range c.Argv {
		if strings.HasPrefix(word, "/") {
			paths = append(paths, word)
		}
	}
	for _, path := range paths {
		if n, doubt := v.tree.under(path); doubt != "" || n != nil {
			v.note(cmp.Or(doubt, program+" cannot be asked about changes that are still pending"), false)
		}
	}
	return v.real.Query(c)
}
