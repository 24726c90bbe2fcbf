package urlcreds

import (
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

// ForGit prepares for a repository. It asks for a private folder only if the address has credentials for HTTP. A user
// alone stays in the URL where GIT_ASKPASS is to give the password, since git names that user to the program anyway.
func ForGit(address string, getenv func(string) string, privateDir func() (string, error)) (Git, error) {
	all, settings, err := forGit([]string{address}, false, getenv, privateDir)
	if settings != "" {
		all[0].Options = []string{"-c", "include.path=" + settings}
	}
	return all[0], err
}

// ForGitUnder is [ForGit] where another program starts git. The variables for that program take the place of Options.
func ForGitUnder(addresses []string, getenv func(string) string, privateDir func() (string, error)) (all []Git, env []string, err error) {
	all, settings, err := forGit(addresses, true, getenv, privateDir)
	if settings != "" { // it is how git hands -c to its own subprograms, and older than GIT_CONFIG_COUNT
		option := "'include.path=" + strings.ReplaceAll(settings, "'", `'\''`) + "'"
		env = []string{"GIT_CONFIG_PARAMETERS=" + strings.TrimSpace(getenv("GIT_CONFIG_PARAMETERS")+" "+option)}
	}
	return all, env, err
}

// forGit returns the path of a file of git's settings too, unless none is needed. Where git may be asked for other
// repositories as well, a login is only the last resort for the rest of its server.
func forGit(addresses []string, others bool, getenv func(string) string, privateDir func() (string, error)) (all []Git, settings string, err error) {
	var private []Git
	for _, address := range addresses {
		bare, login := Cut(address)
		user, password := login.Decoded()
		if all = append(all, Git{URL: address, address: address}); login == "" || !IsHTTP(bare) || password == "" && getenv("GIT_ASKPASS") != "" {
			continue
		} else if strings.ContainsAny(address+user+password, "\n\r\x00") {
			return all, "", errors.New("the repository's URL holds a line break")
		}
		all[len(all)-1].URL = bare
		private = append(private, all[len(all)-1])
	}
	if private == nil {
		return all, "", nil
	}
	dir, err := privateDir()
	if err != nil {
		return all, "", err
	}
	// The last section that matches counts, so those of whole servers, which submodules need, come first.
	var servers, repositories string
	for i, g := range private {
		_, login := Cut(g.address)
		user, password := login.Decoded()
		answer := filepath.Join(dir, fmt.Sprint("login-", i))
		if err := os.WriteFile(answer, []byte("username="+user+"\npassword="+password+"\n"), 0o600); err != nil {
			return all, "", err
		}
		helper := "helper = " + quoted("!f() { cat "+shell.Quote(answer)+"; }; f") + "\n"
		own := "username = " + quoted(user) + "\n"
		if password != "" || len(private) > 1 { // or else the user's own helpers may know it
			own += "helper =\n"
		}
		scheme, _, _ := strings.Cut(g.URL, "://")
		server := scheme + "://" + Server(g.URL)
		// The second rule keeps the user's own rules, which the credentials would not have matched, from the bare URL.
		servers += fmt.Sprintf("[url %s]\ninsteadOf = %s\ninsteadOf = %[1]s\n[url %[3]s]\ninsteadOf = %[4]s\n",
			quoted(g.URL), quoted(g.address), quoted(server+"/"), quoted(scheme+"://"+string(login)+"@"+Server(g.URL)+"/"))
		if servers += "[credential " + quoted(server) + "]\n"; others {
			servers += helper
			repositories += "[credential " + quoted(g.URL) + "]\n" + own + helper
		} else {
			servers += own + helper
		}
		if inNetrc(getenv("HOME"), Server(g.URL)) {
			servers += "[http " + quoted(server) + "]\nemptyAuth = true\n" // given a user, even an empty one, curl leaves netrc's alone
		}
	}
	settings = filepath.Join(dir, "gitconfig")
	return all, settings, os.WriteFile(settings, []byte(servers+repositories), 0o600)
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
	return strings.ReplaceAll(settings, urlLine(g.URL), urlLine(g.address))
}

// Bare is the opposite of [Git.Restored].
func (g Git) Bare(settings string) string {
	return strings.ReplaceAll(settings, urlLine(g.address), urlLine(g.URL))
}

func urlLine(address string) string {
	if strings.ContainsAny(address, "#;") {
		return "\turl = " + quoted(address) + "\n"
	}
	return "\turl = " + escaper.Replace(address) + "\n"
}
