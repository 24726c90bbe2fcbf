package packages

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/apt"
	"github.com/muster/muster/internal/lang/value"
)

type packageFacts struct {
	Managers []string `arg:"manager" default:"auto" native:"auto,apk,apt,pacman,portage,rpm,dnf,dnf5,yum,zypper" doc:"The managers to ask: auto, apt, rpm (or dnf, dnf5, yum, zypper), apk, pacman or portage."`
	Strategy string   `arg:"strategy" choices:"first,all" default:"first" doc:"Whether to stop at the first that lists any package."`
}

// A lister describes the installed packages of one manager.
type lister struct {
	source, program string
	list            func(inspect.Reader) ([]*value.Dict, error)
}

func (p packageFacts) listers() (chosen []lister) {
	all := []lister{{"apk", "apk", listApk}, {"apt", "/usr/bin/dpkg", listDebs}, {"pacman", "pacman", listPacman}, {"portage", "qlist", listPortage}, {"rpm", "rpm", listRPMs}}
	for _, name := range p.Managers {
		if name = strings.ToLower(name); slices.Contains([]string{"dnf", "dnf5", "yum", "zypper"}, name) {
			name = "rpm"
		}
		for _, l := range all {
			if name == "auto" || name == l.source {
				chosen = append(chosen, l)
			}
		}
	}
	return chosen
}

func (p packageFacts) Query(task *module.Task) error {
	byName, asked := &value.Dict{}, map[string]bool{}
	for _, l := range p.listers() {
		if asked[l.source] || p.Strategy == "first" && byName.Len() > 0 {
			continue
		}
		if inspect.Which(task.Host, l.program) == "" {
			if slices.Contains(p.Managers, l.source) {
				task.Warnf("Requested package manager %s was not usable by this module: the host has no %s.", l.source, l.program)
			}
			continue
		}
		if err := task.Unproved(l.source); err != nil && (l.source == "apk" || l.source == "portage") {
			return err
		}
		asked[l.source] = true
		found, err := l.list(task.Host)
		if err != nil {
			task.Warnf("Failed to retrieve packages with %s: %v", l.source, err)
		}
		for _, entry := range found {
			entry.Set("source", l.source)
			name := value.Str(entry.At("name"))
			byName.Set(name, append(value.Items(byName.At(name)), entry))
		}
	}
	if byName.Len() == 0 {
		return fail.Errorf("Could not detect a supported package manager from the following list: %s", value.Repr(value.Of(p.Managers)))
	}
	task.Return("ansible_facts", value.DictOf("packages", byName))
	return nil
}

func listDebs(host inspect.Reader) (found []*value.Dict, err error) {
	db, err := apt.ReadDatabase(host)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(db, func(_ string, p apt.Package) bool { return p.State == "config-files" || p.State == "not-installed" })
	origins, err := db.Origins(host)
	for _, name := range slices.Sorted(maps.Keys(db)) {
		p := db[name]
		found = append(found, value.DictOf("name", name, "version", p.Version, "arch", p.Arch, "category", p.Section, "origin", origins[name]))
	}
	return found, err
}

// table reads a program's output as rows of words under the given names.
func table(host inspect.Reader, c process.Cmd, columns ...string) (rows []*value.Dict, err error) {
	out, err := process.Succeeded(host.Query(c))
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); len(words) == len(columns) {
			row := &value.Dict{}
			for i, column := range columns {
				row.Set(column, words[i])
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}

func listRPMs(host inspect.Reader) ([]*value.Dict, error) {
	rows, err := table(host, process.Command("rpm", "-qa", "--qf", `%{NAME} %{VERSION} %{RELEASE} %{EPOCH} %{ARCH}\n`), "name", "version", "release", "epoch", "arch")
	for _, row := range rows {
		for _, column := range []string{"epoch", "arch"} {
			if row.At(column) == "(none)" {
				row.Set(column, "None") // Ansible gives every field as text
			}
		}
	}
	return rows, err
}

func listApk(host inspect.Reader) ([]*value.Dict, error) {
	rows, err := table(host, process.Command("apk", "info", "-v"), "name")
	for _, row := range rows {
		if parts := strings.Split(value.Str(row.At("name")), "-"); len(parts) > 2 {
			n := len(parts) - 2
			row.Update(value.DictOf("name", strings.Join(parts[:n], "-"), "version", parts[n], "release", parts[n+1]))
		}
	}
	return rows, err
}

func listPortage(host inspect.Reader) ([]*value.Dict, error) {
	return table(host, process.Command("qlist", "-IF", "%{CATEGORY} %{PN} %{PV}"), "category", "name", "version")
}

func listPacman(host inspect.Reader) (found []*value.Dict, err error) {
	out, err := process.Succeeded(host.Query(process.Command("pacman", "-Qi")))
	for paragraph := range strings.SplitSeq(strings.TrimSpace(out), "\n\n") {
		fields := map[string]string{}
		for line := range strings.Lines(paragraph) {
			name, text, _ := strings.Cut(line, " : ")
			fields[strings.TrimSpace(name)] = strings.TrimSpace(text)
		}
		var provides []any
		for word := range strings.FieldsSeq(strings.TrimPrefix(fields["Provides"], "None")) {
			name, _, _ := strings.Cut(word, "=")
			provides = append(provides, name)
		}
		if fields["Name"] != "" {
			found = append(found, value.DictOf("name", fields["Name"], "version", fields["Version"], "arch", fields["Architecture"], "provides", nil))
			if provides != nil {
				found[len(found)-1].Set("provides", provides)
			}
		}
	}
	return found, err
}
