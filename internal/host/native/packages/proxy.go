package packages

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/ini"
)

// settingsIn reads lines of NAME=value, in a section or else outside any, from those files that exist. The last counts.
func settingsIn(host inspect.Reader, section string, paths ...string) map[string]string {
	settings := map[string]string{}
	for _, path := range paths {
		text, _ := host.ReadFile(path) // the package manager reports what is wrong with it
		current := ""
		for line := range ini.Lines(text) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
				current, _, _ = strings.Cut(line[1:], "]")
			} else if name, setting, found := strings.Cut(line, "="); found && current == section {
				settings[strings.TrimSpace(name)] = shell.Unquote(strings.TrimSpace(setting))
			}
		}
	}
	return settings
}

// proxyVariable returns the one that sends a scheme's requests through a proxy, if there is any.
func proxyVariable(scheme, proxy, user, password string) []string {
	if proxy == "" {
		return nil
	} else if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	if bare, _ := urlcreds.Cut(proxy); user != "" {
		proxy = strings.Replace(bare, "://", "://"+url.UserPassword(user, password).String()+"@", 1)
	}
	return []string{scheme + "_proxy=" + proxy}
}

// proxy returns the variables that stand for the proxy in dnf's main settings.
func (d dnfRun) proxy() (env []string) {
	host, root := d.stages.Host, d.Root
	if !inspect.Exists(host, root+"/etc/dnf/dnf.conf") {
		root = ""
	}
	var files []string
	if d.five() {
		files = slices.Concat(inspect.Glob(host, root+"/usr/share/dnf5/libdnf.conf.d/*.conf"), inspect.Glob(host, root+"/etc/dnf/libdnf5.conf.d/*.conf"))
		slices.SortStableFunc(files, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })
	}
	main := settingsIn(host, "main", append(files, cmp.Or(d.Config, root+"/etc/dnf/dnf.conf"))...)
	if main["proxy"] == "_none_" {
		return nil
	}
	for _, scheme := range []string{"http", "https", "ftp"} {
		env = append(env, proxyVariable(scheme, main["proxy"], main["proxy_username"], main["proxy_password"])...)
	}
	return env
}

var curlProxyUser = regexp.MustCompile(`(?m)^\s*(?:--)?proxy-user[\s=:]+(.*\S)`)

// zyppProxy returns the variables that stand for the system's proxy, whose password zypper takes from curl's settings.
func zyppProxy(host inspect.Reader) (env []string) {
	system := settingsIn(host, "", "/etc/sysconfig/proxy")
	if system["PROXY_ENABLED"] != "yes" {
		return nil
	}
	var user, password string
	curlrc, _ := host.ReadFile(inspect.Expand(host, "~/.curlrc")) // most have none
	if m := curlProxyUser.FindStringSubmatch(curlrc); m != nil {
		user, password, _ = strings.Cut(shell.Unquote(m[1]), ":")
	}
	for _, scheme := range []string{"http", "https", "ftp"} {
		env = append(env, proxyVariable(scheme, system[strings.ToUpper(scheme)+"_PROXY"], user, password)...)
	}
	return append(env, "no_proxy="+system["NO_PROXY"])
}
