package packages

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/native/web"
)

// Every account on a host can read a program's arguments, and package managers copy theirs to their logs. So a URL that has
// credentials reaches them in another way.

func hasLogin(word string) bool { return urlcreds.Spellings(word) != nil }

// fetchPrivateRPMs returns names with a file in the place of each URL that has credentials. It asks proxy for the
// variables that stand for the package manager's own setting.
func fetchPrivateRPMs(task *module.Task, names []string, validateCerts bool, proxy func() []string) ([]string, error) {
	names = slices.Clone(names)
	for i, name := range names {
		if scheme, _, _ := strings.Cut(name, "://"); !hasLogin(name) || !slices.Contains([]string{"http", "https", "ftp"}, scheme) {
			continue
		}
		via := proxy()
		file, err := web.Download(task, name, validateCerts, via...)
		if err != nil && via != nil { // such a proxy often serves only repositories
			if direct, again := web.Download(task, name, validateCerts); again == nil {
				file, err = direct, nil
			}
		}
		if err != nil {
			return nil, err
		}
		if names[i], err = task.TempLink(strconv.Itoa(i)+"-"+strings.TrimSuffix(path.Base(httpclient.Path(name)), ".rpm")+".rpm", file); err != nil {
			return nil, err
		}
	}
	return names, nil
}
