package packages

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module/inspect"
)

// To fetch what a build needs, pip starts another pip, with each index as an argument, and from version 25 the proxy.

var pipIndexOptions = []string{"-f", "-i", "--extra-index-url", "--find-links", "--index-url", "--pypi-url"}

// hideFromBuilds moves the credentials of indexes to a netrc, and those of a proxy to the usual variables.
func (c *pipCall) hideFromBuilds() error {
	var indexes []string
	var proxy string
	inherited := map[string]string{}
	if !c.has("--isolated") {
		for _, name := range []string{"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"} {
			inherited[name] = c.task.Host.Env().Get(name)
			indexes = append(indexes, strings.Fields(inherited[name])...)
		}
		proxy = c.task.Host.Env().Get("PIP_PROXY")
	}
	for _, a := range c.args {
		if slices.Contains(pipIndexOptions, a.option) {
			indexes = append(indexes, a.text)
		} else if a.option == "--proxy" {
			proxy = a.text
		}
	}
	if !slices.ContainsFunc(indexes, hasLogin) && !strings.Contains(proxy, "@") {
		return nil
	}
	pip, python := pipVersions(c.ask("--version"))
	if strings.Contains(proxy, "@") && pip >= 25_00 && !c.has("--no-proxy-env") && !proxySetting.MatchString(c.ask("config", "list")) {
		c.args = slices.DeleteFunc(c.args, func(a pipArgument) bool { return a.option == "--proxy" })
		c.env = append(c.env, "PIP_PROXY=", "Http_proxy="+proxy, "Https_proxy="+proxy) // which Python reads, and git does not
	}
	netrc := c.netrc(indexes, python)
	if netrc == "" || pip < 20_03 { // an older one knows no NETRC
		return nil
	}
	for i, a := range c.args {
		if slices.Contains(pipIndexOptions, a.option) {
			c.args[i].text, _ = urlcreds.Cut(a.text)
		}
	}
	for name, text := range inherited {
		if addresses := strings.Fields(text); hasLogin(text) {
			for i := range addresses {
				addresses[i], _ = urlcreds.Cut(addresses[i])
			}
			c.env = append(c.env, name+"="+strings.Join(addresses, " "))
		}
	}
	file, err := c.privateFile("", netrc)
	c.env = append(c.env, "NETRC="+file)
	return err
}

var (
	// proxySetting matches one from a file, which would win over the usual variables.
	proxySetting = regexp.MustCompile(`(?m)^\w+\.proxy=|no-proxy-env`)
	pipVersion   = regexp.MustCompile(`(?m)^pip (\d+)\.(\d+).*\(python (\d+)\.(\d+)\)`)
)

// pipVersions reads what --version prints. It gives 3.11 as 3_11, and zero for what it does not know.
func pipVersions(text string) (pip, python int) {
	var n [5]int
	for i, digits := range pipVersion.FindStringSubmatch(text) {
		n[i], _ = strconv.Atoi(digits) // the whole match is no number
	}
	return 100*n[1] + n[2], 100*n[3] + n[4]
}

// netrc returns the user's own with the credentials of some indexes, or nothing if pip would then log in otherwise.
func (c *pipCall) netrc(indexes []string, python int) string {
	var under, over string
	for _, index := range indexes {
		bare, login := urlcreds.Cut(index)
		if login == "" {
			continue
		}
		user, password := login.Decoded()
		userWord, passwordWord := netrcWord(user, python), netrcWord(password, python)
		entry := fmt.Sprintf("machine %s login %s password %s\n", hostOf(bare), userWord, passwordWord)
		switch {
		case userWord == "" || passwordWord == "" || user == "" || sharesHost(index, indexes):
			return ""
		case strings.Contains(string(login), ":"):
			over += entry
		case c.usesKeyring(): // which is asked for the password of the URL's user
			return ""
		default:
			under += entry // for a user alone, pip prefers netrc
		}
	}
	if under+over == "" {
		return ""
	}
	host := c.task.Host
	own, _ := host.ReadFile(inspect.Expand(host, cmp.Or(host.Env().Get("NETRC"), "~/.netrc"))) // most have none
	return under + own + "\n\n" + over                                                         // an empty line ends a macro
}

func (c *pipCall) usesKeyring() bool {
	return slices.ContainsFunc(c.args, func(a pipArgument) bool { return strings.HasPrefix(a.text, "--keyring") }) ||
		strings.Contains(c.ask("config", "list"), "keyring-provider")
}

var port = regexp.MustCompile(`:\d*$`)

func hostOf(bare string) string {
	return strings.ToLower(strings.Trim(port.ReplaceAllString(urlcreds.Server(bare), ""), "[]"))
}

// sharesHost reports whether another index must not get the credentials of one, which a netrc has for all of its host.
func sharesHost(index string, indexes []string) bool {
	bare, login := urlcreds.Cut(index)
	return slices.ContainsFunc(indexes, func(other string) bool {
		other, its := urlcreds.Cut(other)
		return hostOf(other) == hostOf(bare) && its != login && (its != "" || urlcreds.Server(other) != urlcreds.Server(bare))
	})
}

// netrcWord writes text for a Python's reader of netrc, or returns nothing if there is no way. Quotes came with 3.11.
func netrcWord(text string, python int) string {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }):
		return "" // the file is read in an encoding that is not known
	case python >= 3_11:
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	case strings.Contains(text, " "):
		return ""
	}
	return text
}
