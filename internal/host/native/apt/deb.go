package apt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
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

func (a apt) debSources() []string {
	if strings.Contains(a.Deb, "://") {
		return []string{a.Deb}
	}
	return strings.Split(a.Deb, ",")
}

// newFiles fetches and reads the files, and leaves out those whose version is installed.
func (a apt) newFiles(task *module.Task, db Database) (files []debFile, err error) {
	for i, source := range a.debSources() {
		f, name := debFile{source: source}, fmt.Sprint(i, ".deb") // apt-get knows a file by this ending
		if strings.Contains(source, "://") {
			f.path, err = download(task, source, name, true)
		} else {
			f.path, err = task.TempLink(name, source)
		}
		if err != nil {
			return nil, err
		}
		if f.control, err = process.Succeeded(task.Host.Query(process.Command("dpkg-deb", "--field", f.path))); err != nil {
			return nil, fail.Errorf("Unable to install package: %s", strings.ReplaceAll(err.Error(), f.path, source))
		}
		f.name = db.key(field(f.control, "Package") + ":" + field(f.control, "Architecture"))
		have := db[f.name]
		switch order := compareVersions(field(f.control, "Version"), have.Version); {
		case have.Installed() && order == 0:
		case have.Installed() && order < 0 && !a.Force && !a.Downgrade:
			return nil, fail.Errorf("A later version is already installed")
		default:
			files = append(files, f)
		}
	}
	return files, nil
}

// installFiles has apt-get bring what the files depend on, and dpkg install them. Given the files, apt-get would
// remove whatever is in their way.
func (a apt) installFiles(task *module.Task, db Database) (o order, err error) {
	if a.State != "present" {
		return o, fail.Errorf("deb only supports state=present")
	}
	files, err := a.newFiles(task, db)
	if task.Return("stdout", "", "stderr", ""); files == nil {
		return o, err
	}
	a.Recommends, a.AutoRemove = cmp.Or(a.Recommends, new(false)), false
	var paths []string
	for _, f := range files {
		paths = append(paths, f.path)
	}
	whole, err := a.simulate(task.Host, db, paths)
	if err != nil {
		return o, err
	}
	needed := slices.DeleteFunc(whole.coming, func(spec string) bool {
		return slices.ContainsFunc(files, func(f debFile) bool { return strings.HasPrefix(spec, f.name+"=") })
	})
	if !a.Force {
		if err := a.checkRoom(task.Host, db, files, needed, whole); err != nil {
			return o, err
		}
	}
	o.simulated = &whole.Output
	for _, f := range files { // with force, apt-get may have found no way
		o.simulated.Stdout += fmt.Sprintf("Conf %s (%s )\n", f.name, field(f.control, "Version"))
	}
	o.changes = simulatedChanges(db, o.simulated.Stdout)
	unpack := packages(unattended(process.Command("dpkg", a.dpkgOptions(""), process.Flag("--force-all", a.Force), "-i", paths)), o.changes)
	// dpkg does not wait for its lock.
	unpack.Retries = []act.Retry{{Phrase: "locked by another process", For: time.Duration(a.LockTimeout) * time.Second, MaxPause: time.Second}}
	o.action = a.underPolicy(task.Host, append(a.installNeeded(db, needed), unpack))
	return o, nil
}

// installNeeded installs dependencies as such.
func (a apt) installNeeded(db Database, needed []string) (steps act.Steps) {
	var added []string
	for _, spec := range needed {
		name, _, _ := strings.Cut(spec, "=")
		added = append(added, process.Flag(name, !db[name].Installed())...)
	}
	if len(needed) > 0 {
		steps = append(steps, packages(a.aptGet(a.installOptions(), "install", needed), nil))
	}
	if added != nil {
		steps = append(steps, upkeep(process.Command("apt-mark", "auto", added)))
	}
	return steps
}

// A simulation is what apt-get would do to install something.
type simulation struct {
	process.Output
	coming []string // as name=version
	going  []string
}

func (a apt) simulate(host inspect.Reader, db Database, wanted []string) (s simulation, err error) {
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
func (a apt) checkRoom(host inspect.Reader, db Database, files []debFile, needed []string, whole simulation) (err error) {
	if whole.Code != 0 {
		if _, rest, ok := strings.Cut(whole.Stdout, "Depends: "); ok {
			dependency, _, _ := strings.Cut(rest, " but ")
			return fail.Errorf("Dependency is not satisfiable: %s\n", dependency)
		}
		return fail.Errorf("Unable to install package: %s", whole.Stderr).With("stdout", whole.Stdout)
	}
	var first simulation // a dependency may replace packages too
	if len(whole.going) > 0 && len(needed) > 0 {
		if first, err = a.simulate(host, db, needed); err != nil {
			return err
		}
	}
	var broken []string
	for _, name := range whole.going {
		out, _ := host.Query(process.Command("dpkg-query", "-W", "-f", "${Provides}", name)) // without an answer it has only its name
		names := append(relatedNames(out.Stdout), db[name].Name)
		switch i := slices.IndexFunc(files, func(f debFile) bool { return f.relates("Conflicts", names) }); {
		case slices.Contains(first.going, name), i >= 0 && files[i].relates("Replaces", names):
		case i >= 0:
			return fail.Errorf("Conflicts with the installed package '%s'", name)
		default:
			broken = append(broken, name)
		}
	}
	if broken != nil {
		return fail.Errorf("Breaks existing package '%s'", strings.Join(broken, "', '"))
	}
	return nil
}
