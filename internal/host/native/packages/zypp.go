package packages

import (
	"encoding/xml"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
)

const zyppDir = "/etc/zypp/"

// zyppSection is a section of one of zypp's files.
type zyppSection struct {
	name    string
	options map[string]string
	file    conf.File
}

// parseZypp is as lenient as zypp. Of several lines for one option, as baseurl may have, it keeps the first.
func parseZypp(text string) (sections []zyppSection) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		name, setting, isOption := strings.Cut(line, "=")
		if strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			sections = append(sections, zyppSection{name: line[1 : len(line)-1], options: map[string]string{}})
		} else if name = strings.TrimSpace(name); isOption && sections != nil && sections[len(sections)-1].options[name] == "" {
			sections[len(sections)-1].options[name] = strings.TrimSpace(setting)
		}
	}
	return sections
}

func (s zyppSection) flag(name string, usual bool) bool {
	if on, ok := value.Bool(s.options[name]); ok {
		return on
	}
	return usual
}

// zyppVars are the variables that a repository's URL may hold.
type zyppVars map[string]string

// readZyppVars returns those that the installed product sets, and over them the administrator's own.
func readZyppVars(host inspect.Reader) zyppVars {
	vars := zyppVars{}
	var product struct {
		Version string `xml:"version"`
		Arch    string `xml:"arch"`
	}
	// Without a product, a variable is compared as it is written.
	if text, err := host.ReadFile("/etc/products.d/baseproduct"); err == nil && xml.Unmarshal([]byte(text), &product) == nil {
		vars["releasever"], vars["arch"] = product.Version, product.Arch
		vars["basearch"] = module.Either(product.Arch == "i586" || product.Arch == "i686", "i386", product.Arch)
	}
	for _, path := range inspect.Glob(host, zyppDir+"vars.d/*") {
		if text, err := host.ReadFile(path); err == nil {
			line, _, _ := strings.Cut(text, "\n")
			vars[filepath.Base(path)] = strings.TrimSpace(line)
		}
	}
	if release := vars["releasever"]; release != "" {
		vars["releasever_major"], vars["releasever_minor"], _ = strings.Cut(release, ".")
	}
	return vars
}

// sameURL allows for variables, and for how zypper writes a URL down: with one slash after file:, and without the password.
func (vars zyppVars) sameURL(a, b string) bool {
	plain := func(url string) string {
		url, _ = urlcreds.Cut(pathexpand.Variables(url, func(name string) (string, bool) {
			text, known := vars[name]
			return text, known
		}))
		return strings.TrimRight(strings.Replace(url, ":///", ":/", 1), "/")
	}
	return plain(a) == plain(b)
}
