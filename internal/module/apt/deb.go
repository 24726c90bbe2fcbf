package apt

import (
	"fmt"
	"os"
	"strings"

	"github.com/muster/muster/internal/module"
)

func (a apt) installFiles(host *module.Host, db Database) error {
	if a.State != "present" {
		return module.Failf("deb only supports state=present")
	}
	scratch, err := host.TempDir()
	if err != nil {
		return err
	}
	sources := []string{a.Deb}
	if !strings.Contains(a.Deb, "://") {
		sources = strings.Split(a.Deb, ",")
	}
	var files []string
	for i, source := range sources {
		file := fmt.Sprintf("%s/%d.deb", scratch, i) // apt-get knows a file by this ending
		if strings.Contains(source, "://") {
			err = download(host.Reader, source, file, true)
		} else {
			err = os.Symlink(host.Abs(source), file)
		}
		if err != nil {
			return err
		}
		control, err := module.Succeeded(host.Query(module.Command("dpkg-deb", "--field", file)))
		if err != nil {
			return module.Failf("Unable to install package: %s", strings.ReplaceAll(err.Error(), file, source))
		}
		have := db[db.key(field(control, "Package")+":"+field(control, "Architecture"))]
		switch order := compareVersions(field(control, "Version"), have.Version); {
		case have.Installed() && order == 0:
		case have.Installed() && order < 0 && !a.Force && !a.Downgrade:
			return module.Failf("A later version is already installed")
		default:
			files = append(files, file)
		}
	}
	if files == nil {
		host.Return("stdout", "", "stderr", "")
		return nil
	}
	if a.Recommends == nil {
		a.Recommends = new(false)
	}
	_, err = a.transact(host, db, a.installOptions(), "install", files)
	return err
}
