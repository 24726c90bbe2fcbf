package apt

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

const (
	mainSources = "/etc/apt/sources.list"
	sourcesDir  = "/etc/apt/sources.list.d/"
)

type repository struct {
	Repo        string `arg:"repo,required,url" doc:"A line for sources.list, or ppa:owner/name."`
	State       string `arg:"state" choices:"absent,present" default:"present" doc:"Whether apt should use it."`
	Filename    string `arg:"filename" doc:"The file for a new line, without .list. By default it is named after the URL."`
	Mode        any    `arg:"mode" doc:"The mode of a new file, if not 0644."`
	Codename    string `arg:"codename" doc:"The release to take from a PPA, if not the host's."`
	UpdateCache bool   `arg:"update_cache" aliases:"update-cache" default:"true" doc:"Refresh the package lists after a change, and undo the change if that fails."`
	Retries
	ValidateCerts bool `arg:"validate_certs" default:"true" doc:"Check certificates while fetching a PPA's key."`
	InstallPython bool `arg:"install_python_apt" default:"true" doc:"No effect: the module needs nothing installed."`
}

type sources struct {
	files  []conf.File
	target conf.File // the one among them that a new line goes to
	line   string
	known  bool       // some file has the line, if only as a comment
	trust  act.Action // installs the key of a PPA
}

// parseSource returns a line's source with single spaces, or "" if it has none.
func parseSource(line string) (source, comment string, enabled bool) {
	line, disabled := strings.CutPrefix(strings.TrimSpace(line), "#")
	line, comment, _ = strings.Cut(line, "#")
	if words := strings.Fields(line); len(words) > 1 && (words[0] == "deb" || words[0] == "deb-src") {
		source = strings.Join(words, " ")
	}
	return source, strings.TrimSpace(comment), !disabled
}

// listName makes a file's name of the host and path in a source.
func listName(source string) string {
	if before, rest, ok := strings.Cut(source, "["); ok {
		_, after, _ := strings.Cut(rest, "]")
		source = before + after
	}
	words := strings.Fields(source)
	url := words[min(1, len(words)-1)]
	if _, rest, ok := strings.Cut(url, "://"); ok {
		url = rest
	}
	if _, rest, ok := strings.Cut(url, "@"); ok {
		url = rest
	}
	return strings.Join(strings.FieldsFunc(url, func(r rune) bool { return !isAlphanumeric(r) }), "_")
}

func isAlphanumeric(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

func (r repository) ppa() (owner, name string, ok bool) {
	path, ok := strings.CutPrefix(r.Repo, "ppa:")
	owner, name, _ = strings.Cut(path, "/")
	return owner, cmp.Or(name, "ppa"), ok
}

func (r repository) Read(task *module.Task) (have sources, err error) {
	line, _, enabled := parseSource(r.Repo)
	named := line
	if owner, name, ok := r.ppa(); ok {
		_, release, _ := facts.Distribution(task.Host)
		release = cmp.Or(r.Codename, release)
		line, named = "deb https://ppa.launchpadcontent.net/"+owner+"/"+name+"/ubuntu "+release+" main", r.Repo+"_"+release
	}
	if line == "" || !enabled {
		return have, fail.Errorf("Invalid repository string: %s", r.Repo)
	}
	have.line = line
	target := cmp.Or(r.Filename, listName(named)) + ".list"
	if !filepath.IsAbs(target) {
		target = sourcesDir + target
	}
	paths := inspect.Glob(task.Host, sourcesDir+"*.list")
	for _, path := range slices.Compact(slices.Sorted(slices.Values(append(paths, mainSources, target)))) {
		f, err := conf.Read(task, path)
		if err != nil {
			return have, err
		}
		if have.files = append(have.files, f); path == target {
			have.target = f
		}
		_, found := r.edit(f, line)
		have.known = have.known || found
	}
	if _, _, isPPA := r.ppa(); isPPA && !have.known && r.State == "present" && !task.CheckMode() {
		if err = task.Unproved("Launchpad"); err == nil {
			have.trust, err = r.trustPPA(task)
		}
	}
	return have, err
}

// edit enables or drops the source wherever a file has it, and says whether it does.
func (r repository) edit(f conf.File, wanted string) (lines []string, found bool) {
	for _, line := range f.Lines() {
		source, _, enabled := parseSource(line)
		switch found = found || source == wanted; {
		case source == wanted && r.State == "absent" && enabled:
		case source == wanted && r.State == "present" && !enabled:
			lines = append(lines, strings.TrimLeft(line, "# \t"))
		default:
			lines = append(lines, line)
		}
	}
	return lines, found
}

func (r repository) Compare(have sources) (differences []module.Difference, err error) {
	target := have.target
	var undo act.Steps
	for _, f := range have.files {
		lines, _ := r.edit(f, have.line)
		changes := f.BecomeLines(lines)
		if changes != nil && lines == nil {
			changes = f.Vanish()
		}
		if changes != nil {
			differences, undo = append(differences, changes...), append(undo, f.Restore())
		}
	}
	if !have.known && r.State == "present" {
		differences, undo = target.BecomeLines(append(target.Lines(), have.line)), act.Steps{target.Restore()}
		if !target.Exists() {
			differences = module.Then(differences, act.SetAttributes{Path: target.Path, Attributes: fileattr.Attributes{Mode: cmp.Or(r.Mode, any("0644"))}})
		}
		differences = module.First(have.trust, differences)
	}
	if r.UpdateCache { // a change that would make every later apt-get update fail is taken back
		differences = module.Then(differences, act.Try{Do: r.refresh(time.Minute), Undo: undo})
	}
	return differences, nil
}

// trustPPA asks Launchpad for the key that signs a PPA.
func (r repository) trustPPA(task *module.Task) (act.Action, error) {
	owner, name, _ := r.ppa()
	answer, err := fetch(task, "https://api.launchpad.net/devel/~"+owner+"/+archive/ubuntu/"+name+"?ws.op=getSigningKeyData", r.ValidateCerts)
	if err != nil {
		return nil, err
	}
	parsed, _ := value.ParseJSON(answer)
	key, _ := parsed.(string)
	if !strings.Contains(key, armorStart) {
		return nil, fail.Errorf("Launchpad has no signing key for %s.", r.Repo)
	}
	path := "/etc/apt/trusted.gpg.d/" + listName(r.Repo) + ".asc"
	f, err := task.FollowedFile(path, readable("0644"))
	if err != nil {
		return nil, err
	}
	return act.WriteFile{Found: f.Found, FileOptions: f.FileOptions, Content: wire.TextPayload(key)}, nil
}

func (r repository) Report(report *module.Report[sources]) {
	added, removed := []string{}, []string{}
	for _, d := range report.Differences {
		existed := slices.ContainsFunc(report.Before.files, func(f conf.File) bool { return f.Path == d.Subject && f.Text != "" })
		if d.What == "removed" {
			removed = append(removed, d.Subject)
		} else if !existed {
			added = append(added, d.Subject)
		}
	}
	report.Return("repo", r.Repo, "state", r.State, "sources_added", added, "sources_removed", removed)
}
