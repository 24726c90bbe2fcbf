package apt

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/module"
)

// A debFile is a package that is to be installed from a file.
type debFile struct {
	source, path string
	name         string // its key in the database
	control      string
}

// relates reports whether a field such as Conflicts has one of the names.
func (f debFile) relates(relation string, names []string) bool {
	return slices.ContainsFunc(relatedNames(field(f.control, relation)), func(name string) bool { return slices.Contains(names, name) })
}

// relatedNames returns the names in a list such as "a (>= 1), b:any".
func relatedNames(list string) (names []string) {
	for item := range strings.SplitSeq(list, ",") {
		if words := strings.FieldsFunc(item, func(r rune) bool { return strings.ContainsRune(" \n(:", r) }); len(words) > 0 {
			names = append(names, words[0])
		}
	}
	return names
}

// newFiles fetches and reads the files, and leaves out those whose version is installed.
func (a apt) newFiles(host *module.Reader, db Database) (files []debFile, err error) {
	scratch, err := host.TempDir()
	if err != nil {
		return nil, err
	}
	sources := []string{a.Deb}
	if !strings.Contains(a.Deb, "://") {
		sources = strings.Split(a.Deb, ",")
	}
	for i, source := range sources {
		f := debFile{source: source, path: fmt.Sprintf("%s/%d.deb", scratch, i)} // apt-get knows a file by this ending
		if strings.Contains(source, "://") {
			err = download(host, source, f.path, true)
		} else {
			err = os.Symlink(host.Abs(source), f.path)
		}
		if err != nil {
			return nil, err
		}
		if f.control, err = module.Succeeded(host.Query(module.Command("dpkg-deb", "--field", f.path))); err != nil {
			return nil, module.Failf("Unable to install package: %s", strings.ReplaceAll(err.Error(), f.path, source))
		}
		f.name = db.key(field(f.control, "Package") + ":" + field(f.control, "Architecture"))
		have := db[f.name]
		switch order := compareVersions(field(f.control, "Version"), have.Version); {
		case have.Installed() && order == 0:
		case have.Installed() && order < 0 && !a.Force && !a.Downgrade:
			return nil, module.Failf("A later version is already installed")
		default:
			files = append(files, f)
		}
	}
	return files, nil
}

// installFiles has apt-get bring what the files depend on, and dpkg install them. Given the files, apt-get would
// remove whatever is in their way.
func (a apt) installFiles(host *module.Host, db Database) error {
	if a.State != "present" {
		return module.Failf("deb only supports state=present")
	}
	files, err := a.newFiles(host.Reader, db)
	if host.Return("stdout", "", "stderr", ""); files == nil {
		return err
	}
	a.Recommends, a.AutoRemove = cmp.Or(a.Recommends, new(false)), false
	var paths []string
	for _, f := range files {
		paths = append(paths, f.path)
	}
	whole, err := a.simulate(host.Reader, db, paths)
	if err != nil {
		return err
	}
	needed := slices.DeleteFunc(whole.coming, func(spec string) bool {
		return slices.ContainsFunc(files, func(f debFile) bool { return strings.HasPrefix(spec, f.name+"=") })
	})
	if !a.Force {
		if err := a.checkRoom(host.Reader, db, files, needed, whole); err != nil {
			return err
		}
	}
	if host.CheckMode() {
		plan := whole.Output
		for _, f := range files { // with force, apt-get may have found no way
			plan.Stdout += fmt.Sprintf("Conf %s (%s )\n", f.name, field(f.control, "Version"))
		}
		return record(host, db, plan)
	}
	if db, err = a.installNeeded(host, db, needed); err != nil {
		return err
	}
	return a.unpack(host, db, files, paths)
}

// A simulation is what apt-get would do to install something.
type simulation struct {
	module.Output
	coming []string // as name=version
	going  []string
}

func (a apt) simulate(host *module.Reader, db Database, wanted []string) (s simulation, err error) {
	a.ChangeHeld, a.Downgrade, a.FailOnAutoRemove = true, true, false
	s.Output, err = host.Query(a.aptGet("--simulate", "-o", "APT::Get::AutomaticRemove=false", a.installOptions(), "install", wanted))
	for _, change := range simulatedChanges(db, s.Stdout) {
		if change.After == "absent" {
			s.going = append(s.going, change.What)
		} else {
			s.coming = append(s.coming, change.What+"="+change.After)
		}
	}
	return s, err
}

// checkRoom fails unless the files can be installed with no loss but that of packages which they are to replace.
func (a apt) checkRoom(host *module.Reader, db Database, files []debFile, needed []string, whole simulation) (err error) {
	if whole.Code != 0 {
		if _, rest, ok := strings.Cut(whole.Stdout, "Depends: "); ok {
			dependency, _, _ := strings.Cut(rest, " but ")
			return module.Failf("Dependency is not satisfiable: %s\n", dependency)
		}
		return module.Failf("Unable to install package: %s", whole.Stderr).With("stdout", whole.Stdout)
	}
	var first simulation // a dependency may replace packages too
	if len(whole.going) > 0 && len(needed) > 0 {
		if first, err = a.simulate(host, db, needed); err != nil {
			return err
		}
	}
	var broken []string
	for _, name := range whole.going {
		out, _ := host.Query(module.Command("dpkg-query", "-W", "-f", "${Provides}", name)) // without an answer it has only its name
		names := append(relatedNames(out.Stdout), db[name].Name)
		switch i := slices.IndexFunc(files, func(f debFile) bool { return f.relates("Conflicts", names) }); {
		case slices.Contains(first.going, name), i >= 0 && files[i].relates("Replaces", names):
		case i >= 0:
			return module.Failf("Conflicts with the installed package '%s'", name)
		default:
			broken = append(broken, name)
		}
	}
	if broken != nil {
		return module.Failf("Breaks existing package '%s'", strings.Join(broken, "', '"))
	}
	return nil
}

// installNeeded installs dependencies as such, and returns the database after that.
func (a apt) installNeeded(host *module.Host, db Database, needed []string) (Database, error) {
	if len(needed) == 0 {
		return db, nil
	}
	if _, err := a.transact(host, db, a.installOptions(), "install", needed); err != nil {
		return nil, err
	}
	var added []string
	for _, spec := range needed {
		name, _, _ := strings.Cut(spec, "=")
		added = append(added, module.Flag(name, !db[name].Installed())...)
	}
	if added != nil {
		if err := module.Command("apt-mark", "auto", added).Do(host); err != nil {
			return nil, err
		}
	}
	return ReadDatabase(host.Reader)
}

// unpack runs dpkg, which does not wait for its lock.
func (a apt) unpack(host *module.Host, db Database, files []debFile, paths []string) error {
	c := unattended(module.Command("dpkg", a.dpkgOptions(""), module.Flag("--force-all", a.Force), "-i", paths))
	for start := time.Now(); ; {
		out, err := a.underPolicy(host, c)
		switch {
		case err != nil:
			return err
		case out.Code == 0:
			return record(host, db, out)
		case !strings.Contains(out.Stderr, "locked by another process") || time.Since(start).Seconds() >= float64(a.LockTimeout):
			line := c.String()
			for _, f := range files {
				line = strings.ReplaceAll(line, f.path, f.source)
			}
			return module.Failf("%s failed", line).With("stdout", out.Stdout, "stderr", out.Stderr)
		}
		if err := module.Sleep(host.Context(), time.Second); err != nil {
			return err
		}
	}
}
