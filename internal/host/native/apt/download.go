package apt

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
)

// download uses apt's own transports, which keeps an HTTP client out of the everyday helper.
func download(host *module.Reader, url, file string, verify bool) error {
	bare, login := urlcreds.Cut(url)
	scheme, rest, _ := strings.Cut(bare, "://")
	options := []string{"-o", "APT::Sandbox::User=root"} // the folder is private
	// In the URL, the credentials would show in the list of processes. Apt's netrc has no way to write a space.
	if user, password := login.Decoded(); login != "" && !strings.ContainsFunc(user+password, unicode.IsSpace) {
		server, _, _ := strings.Cut(rest, "/")
		url, options = bare, append(options, "-o", "Dir::Etc::netrc="+file+".auth")
		entry := fmt.Appendf(nil, "machine %s://%s login %s password %s\n", scheme, server, user, password)
		if err := os.WriteFile(file+".auth", entry, 0o600); err != nil {
			return err
		}
	}
	if !verify {
		options = append(options, "-o", "Acquire::https::Verify-Peer=false", "-o", "Acquire::https::Verify-Host=false")
	}
	if scheme == "file" {
		url = "copy://" + rest
	}
	get := func(more ...string) error {
		_, err := module.Succeeded(host.Query(module.Command("/usr/lib/apt/apt-helper", options, more, "download-file", "--", url, file)))
		return err
	}
	// A proxy that is set up for apt often serves only repositories. Without it, apt takes the environment's.
	var noProxy []string
	for _, setting := range []string{"http::Proxy", "https::Proxy", "http::Proxy-Auto-Detect", "https::Proxy-Auto-Detect", "http::ProxyAutoDetect"} {
		noProxy = append(noProxy, "-o", "Acquire::"+setting+"=")
	}
	if err := get(); err != nil && (!hasProxy(host) || get(noProxy...) != nil) {
		return module.Failf("Failure downloading %s, %v", url, err)
	}
	return nil
}

func hasProxy(host *module.Reader) bool {
	out, _ := host.Query(module.Command("apt-config", "dump", "Acquire")) // without an answer there is none
	return strings.Contains(strings.ToLower(out.Stdout), "::proxy")
}

// fetch returns what a URL holds.
func fetch(host *module.Reader, url string, verify bool) (string, error) {
	scratch, err := host.TempDir()
	if err == nil {
		err = download(host, url, scratch+"/fetched", verify)
	}
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(scratch + "/fetched")
	return string(data), err
}
