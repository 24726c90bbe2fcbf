package connection

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/base/glob"
)

// warmKey is equal for two logins that would lead to the same place in the same way, and get the same helper. A name may
// have come to mean another machine, so it holds all of ssh's own settings. It is empty where ssh does not tell those.
func (p *Pool) warmKey(e Endpoint) string {
	config, err := e.askSSH(context.Background(), "-G")
	if err != nil {
		return ""
	}
	parts := []string{config}
	for line := range strings.Lines(config) {
		switch setting, text, _ := strings.Cut(strings.TrimSpace(line), " "); setting {
		case "sendenv":
			parts = append(parts, environment(func(name string) bool { return glob.Match(text, name) })...)
		case "proxyjump":
			for hop := range strings.SplitSeq(text, ",") {
				jump := e
				jump.Host = "ssh://" + strings.TrimPrefix(hop, "ssh://")
				theirs, _ := jump.askSSH(context.Background(), "-G") // then the login fails too
				parts = append(parts, theirs)
			}
			fallthrough
		case "proxycommand":
			parts = append(parts, forProxies()...)
		}
	}
	return p.keyOf(e, parts)
}

// warmShortcut is a second key, which spares a run one ssh for each host. It holds all that ssh works its settings out
// from, so it differs more often than [Pool.warmKey] does. It is empty where that cannot be told.
func (p *Pool) warmShortcut(e Endpoint) string {
	// Only logins that begin together share a reading, since the run may change the files.
	files, err, _ := p.sshFiles.Do(fmt.Sprintf("%q", []string{e.Program, e.Args, e.CommonArgs, e.ExtraArgs}), func() (any, error) { return e.readSSHFiles() })
	if err != nil {
		return ""
	}
	return p.keyOf(e, append(forProxies(), files.(string)))
}

// forProxies returns what a proxy may go by, such as AWS_PROFILE, or another name in the file of an ssh that it starts.
func forProxies() []string {
	return append(environment(lasting), filestamp.Text(os.ExpandEnv("$HOME/.ssh/config")))
}

func (p *Pool) keyOf(e Endpoint, parts []string) string {
	helper, _ := p.helpers.find(everydayHelper, ownPlatform) // the login says what is wrong
	dir, _ := os.Getwd()                                     // one that is gone has no name
	parts = append(parts, helper, filestamp.Text(helper), dir, os.Getenv("SSH_AUTH_SOCK"))
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %q", e, parts)))
}

// unforeseeable finds what may make ssh's settings depend on more than its files, or the files on the host.
var unforeseeable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^#\n]*(\b(exec|localnetwork|canonicalizehostname)\b|\binclude\b.*%)`)
})

var errUnforeseeable = errors.New("ssh's settings do not follow from its files")

// readSSHFiles returns the names and contents of the files from which ssh takes its settings. It reads the same ones for
// every host, since it follows an Include even where that does not apply.
func (e Endpoint) readSSHFiles() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), e.Timeout)
	defer cancel()
	cmd := e.sshCommand(ctx, "-G", "-v")
	if isScript(cmd.Path) { // which may give each host other files
		return "", errUnforeseeable
	}
	said, err := cmd.CombinedOutput()
	if err != nil {
		return "", err
	}
	var files strings.Builder
	for line := range strings.Lines(string(said)) {
		if path, ok := strings.CutPrefix(strings.TrimSpace(line), "debug1: Reading configuration data "); ok {
			content, err := os.ReadFile(path)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&files, "%q %d\n%s\n", path, len(content), content)
		}
	}
	if files.Len() == 0 || unforeseeable().MatchString(files.String()+"\n"+strings.Join(cmd.Args, "\n")) {
		return "", errUnforeseeable
	}
	return files.String(), nil
}

func isScript(path string) bool {
	f, _ := os.Open(path) // one that cannot be read is none
	defer f.Close()
	start := make([]byte, 2)
	_, _ = f.Read(start)
	return string(start) == "#!"
}

// lasting reports whether a shell leaves a variable as it is from one command to the next.
func lasting(name string) bool {
	return !slices.Contains([]string{"_", "OLDPWD", "SHLVL", "COLUMNS", "LINES"}, name) && !strings.Contains(name, "HISTORY")
}

func environment(wanted func(name string) bool) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !wanted(name)
	})))
}
