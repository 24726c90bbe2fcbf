package apt

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// download uses apt's own transports, which keeps an HTTP client out of the everyday helper. It returns the path of
// a temporary file with a name.
func download(task *module.Task, url, name string, verify bool) (file string, err error) {
	scratch, err := task.TempDir()
	if err != nil {
		return "", err
	}
	host, file := task.Host, scratch+"/"+name
	bare, login := urlcreds.Cut(url)
	scheme, rest, _ := strings.Cut(bare, "://")
	options := []string{"-o", "APT::Sandbox::User=root"} // the folder is private
	// In the URL, the credentials would show in the list of processes.
	if user, password := login.Decoded(); strings.ContainsFunc(user+password, unicode.IsSpace) {
		return "", fail.NotNative("The credentials of %s hold a space, which apt takes only as an argument. Fetch the file with get_url.", url)
	} else if login != "" {
		netrc, _, err := task.TempFile("", "", strings.NewReader(fmt.Sprintf("machine %s://%s login %s password %s\n", scheme, urlcreds.Server(bare), user, password)))
		if err != nil {
			return "", err
		}
		url, options = bare, append(options, "-o", "Dir::Etc::netrc="+netrc)
	}
	if !verify {
		options = append(options, "-o", "Acquire::https::Verify-Peer=false", "-o", "Acquire::https::Verify-Host=false")
	}
	if scheme == "file" {
		url = "copy://" + rest
	}
	get := func(more ...string) error {
		_, err := process.Succeeded(host.Query(process.Command("/usr/lib/apt/apt-helper", options, more, "download-file", "--", url, file)))
		return err
	}
	// A proxy that is set up for apt often serves only repositories. Without it, apt takes the environment's.
	var noProxy []string
	for _, setting := range []string{"http::Proxy", "https::Proxy", "http::Proxy-Auto-Detect", "https::Proxy-Auto-Detect", "http::ProxyAutoDetect"} {
		noProxy = append(noProxy, "-o", "Acquire::"+setting+"=")
	}
	if err := get(); err != nil && (!hasProxy(host) || get(noProxy...) != nil) {
		return "", fail.Errorf("Failure downloading %s, %v", url, err)
	}
	return file, nil
}

func hasProxy(host inspect.Reader) bool {
	out, _ := host.Query(process.Command("apt-config", "dump", "Acquire")) // without an answer there is none
	return strings.Contains(strings.ToLower(out.Stdout), "::proxy")
}

// fetch returns what a URL holds.
func fetch(task *module.Task, url string, verify bool) (string, error) {
	file, err := download(task, url, "fetched", verify)
	if err != nil {
		return "", err
	}
	return task.Host.ReadFile(file)
}
