package urlcreds

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/base/shell"
)

// Git hands git the credentials of a repository through files. Git puts a URL into the command lines of its own
// subprograms, where every user of the machine can read it.
type Git struct {
	// URL is what to give git for the repository, after Options.
	URL     string
	Options []string
	address string
}

// ForGit prepares for a repository. It asks for a private folder only if the address has credentials for HTTP. It
// leaves them there where git would otherwise log in differently: with netrc's, or without those of GIT_ASKPASS.
func ForGit(address string, getenv func(string) string, privateDir func() (string, error)) (Git, error) {
	bare, login := Cut(address)
	scheme, rest, _ := strings.Cut(bare, "://")
	server, _, _ := strings.Cut(rest, "/")
	user, password := login.Decoded()
	if login == "" || scheme != "http" && scheme != "https" || password == "" && getenv("GIT_ASKPASS") != "" || inNetrc(getenv("HOME"), server) {
		return Git{URL: address, address: address}, nil
	}
	if strings.ContainsAny(address+user+password, "\n\r\x00") {
		return Git{}, errors.New("the repository's URL holds a line break")
	}
	dir, err := privateDir()
	if err != nil {
		return Git{}, err
	}
	settings, answer := filepath.Join(dir, "gitconfig"), filepath.Join(dir, "login")
	// The second rule keeps the user's own rules, which the credentials would not have matched, from the bare URL.
	text := fmt.Sprintf("[url %s]\ninsteadOf = %s\ninsteadOf = %[1]s\n[credential %[3]s]\nusername = %[4]s\n",
		quoted(bare), quoted(address), quoted(scheme+"://"+server), quoted(user))
	if password != "" { // or else the user's own helpers may know it
		text += "helper =\n"
	}
	text += "helper = " + quoted("!f() { cat "+shell.Quote(answer)+"; }; f") + "\n"
	return Git{URL: bare, Options: []string{"-c", "include.path=" + settings}, address: address}, cmp.Or(
		os.WriteFile(answer, []byte("username="+user+"\npassword="+password+"\n"), 0o600), os.WriteFile(settings, []byte(text), 0o600))
}

func inNetrc(home, server string) bool {
	text, _ := os.ReadFile(filepath.Join("/", home, ".netrc")) // most users have none
	host, _, _ := strings.Cut(server, ":")
	return slices.ContainsFunc(strings.Fields(string(text)), func(word string) bool { return word == "default" || strings.EqualFold(word, host) })
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoted(text string) string { return `"` + escaper.Replace(text) + `"` }

// Restore puts the whole address into a repository's settings where git has written URL, for the user's own use of git.
func (g Git) Restore(settings string) error {
	if g.Options == nil {
		return nil
	}
	text, err := os.ReadFile(settings)
	if err != nil {
		return err
	}
	return atomicfile.Write(settings, []byte(g.Restored(string(text))))
}

// Restored returns the text of those settings as [Git.Restore] leaves it.
func (g Git) Restored(settings string) string {
	line := func(address string) string {
		if strings.ContainsAny(address, "#;") {
			return "\turl = " + quoted(address) + "\n"
		}
		return "\turl = " + escaper.Replace(address) + "\n"
	}
	return strings.ReplaceAll(settings, line(g.URL), line(g.address))
}
