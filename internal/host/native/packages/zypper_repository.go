package packages

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/host/native/web"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

type zypperRepository struct {
	Alias       string `arg:"name" doc:"The repository's alias. A .repo file gives its own."`
	URL         string `arg:"repo,url" doc:"Its URL, or the path or URL of a .repo file. With runrefresh, * is every repository."`
	State       string `arg:"state" choices:"absent,present" default:"present" doc:"Whether zypper should have it."`
	Description string `arg:"description" doc:"Its name for people."`
	Priority    *int   `arg:"priority" doc:"Its priority. The lowest number wins."`
	Enabled     bool   `arg:"enabled" default:"true" doc:"Whether packages are taken from it."`
	AutoRefresh bool   `arg:"autorefresh" aliases:"refresh" default:"true" doc:"Whether zypper refreshes it by itself."`
	NoGPG       bool   `arg:"disable_gpg_check" default:"false" doc:"Accept what is not signed."`
	ImportKeys  bool   `arg:"auto_import_keys" default:"false" doc:"Refresh it after a change, and trust its key."`
	RunRefresh  bool   `arg:"runrefresh" default:"false" doc:"Refresh it now."`
	Overwrite   bool   `arg:"overwrite_multiple" default:"false" doc:"Replace both, where one repository has the alias and another the URL."`
}

func isRepoFile(name string) bool { return strings.HasSuffix(name, ".repo") }

func (z zypperRepository) check() error {
	switch present := z.State == "present"; {
	case z.URL == "*" && !z.RunRefresh:
		return fail.Errorf("repo=* can only be used with the runrefresh option.")
	case z.URL == "*":
	case present && z.URL == "":
		return fail.Errorf("Module option state=present requires repo")
	case z.URL == "" && z.Alias == "":
		return fail.Errorf("Alias or repo parameter required when state=absent")
	case isRepoFile(z.URL) && z.Alias != "":
		return fail.Errorf("Incompatible option: 'name'. Do not use name when adding .repo files")
	case present && !isRepoFile(z.URL) && z.Alias == "":
		return fail.Errorf("Name required when adding non-repo files.")
	}
	return nil
}

func (z zypperRepository) Stages(stages *module.Stages) (err error) {
	if z.URL == "" && z.Alias == "*" || z.URL == "*" {
		z.URL, z.Alias = "*", ""
	}
	if err := z.check(); err != nil {
		return err
	}
	if _, err := inspect.Require(stages.Host, "zypper"); err != nil {
		return err
	}
	if z.URL == "*" {
		stages.Return("runrefresh", true)
		_, err := module.Converge(stages, repositoryLists{z})
		return err
	}
	if isRepoFile(z.URL) {
		if z, err = z.fromFile(stages.Task); err != nil {
			return err
		}
	}
	orNone := func(text string) any { return map[bool]any{true: text}[text != ""] }
	data := value.DictOf("alias", orNone(z.Alias), "url", orNone(z.URL), "name", orNone(z.Description),
		"priority", nil, "enabled", digit(z.Enabled), "autorefresh", digit(z.AutoRefresh), "gpgcheck", digit(!z.NoGPG))
	if z.Priority != nil {
		data.Set("priority", *z.Priority)
	}
	stages.Return("state", z.State, "repodata", data)
	report, err := module.Converge(stages, z)
	if err == nil && z.State == "present" && (z.RunRefresh || z.ImportKeys && report.Changed()) {
		_, err = module.Converge(stages, repositoryLists{z})
	}
	return err
}

func digit(on bool) string { return module.Either(on, "1", "0") }

// fromFile returns the task with what a .repo file says in the place of its own parameters.
func (z zypperRepository) fromFile(task *module.Task) (_ zypperRepository, err error) {
	path := strings.TrimPrefix(z.URL, "file://")
	if strings.Contains(path, "://") {
		if path, err = web.Download(task, z.URL, true); err != nil {
			return z, fail.Errorf("Error downloading .repo file from provided URL: %w", err)
		}
	}
	text, err := task.Host.ReadFile(path)
	if err != nil {
		return z, fail.Errorf("Error opening .repo file from provided path")
	}
	sections := parseZypp(text)
	if len(sections) != 1 {
		return z, fail.Errorf("Invalid format, .repo file contains %d repositories, expected 1", len(sections))
	}
	s := sections[0]
	if s.options["baseurl"] == "" {
		return z, fail.Errorf("No baseurl found in .repo file")
	}
	z.Alias, z.URL, z.Description = s.name, s.options["baseurl"], cmp.Or(s.options["name"], z.Description)
	z.Enabled, z.AutoRefresh, z.NoGPG = s.flag("enabled", z.Enabled), s.flag("autorefresh", z.AutoRefresh), !s.flag("gpgcheck", !z.NoGPG)
	return z, nil
}

// zyppRepositories are those that have the task's alias or its URL, and the folder that they are in.
type zyppRepositories struct {
	matching []zyppSection
	dir      string
	vars     zyppVars
	// source is what addrepo is told of the URL and the alias.
	source []string
}

func (z zypperRepository) Read(task *module.Task) (have zyppRepositories, err error) {
	settings, _ := task.Host.ReadFile(cmp.Or(task.Host.Env().Get("ZYPP_CONF"), zyppDir+"zypp.conf")) // without it, all is as usual
	have.dir, have.vars = zyppDir+"repos.d", readZyppVars(task.Host)
	for _, s := range parseZypp(settings) {
		have.dir = cmp.Or(s.options["reposdir"], have.dir)
	}
	for _, path := range inspect.Glob(task.Host, have.dir+"/*.repo") {
		f, err := conf.Read(task, path)
		if err != nil {
			return have, err
		}
		for _, s := range parseZypp(f.Text) {
			if s.file = f; s.name == z.Alias || z.URL != "" && have.vars.sameURL(s.options["baseurl"], z.URL) {
				have.matching = append(have.matching, s)
			}
		}
	}
	if len(have.matching) > 1 && !z.Overwrite {
		return have, fail.Errorf(`More than one repo matched "%s" or "%s". Use overwrite_multiple to allow more than one repo to be overwritten`,
			z.Alias, urlcreds.Redact(z.URL))
	}
	have.source, err = z.source(task)
	return have, err
}

// source keeps a URL that has credentials out of zypper's arguments, which are public and go to its log.
func (z zypperRepository) source(task *module.Task) ([]string, error) {
	if !hasLogin(z.URL) || z.State == "absent" {
		return []string{z.URL, z.Alias}, nil
	} else if strings.ContainsAny(z.URL+z.Alias, "\r\n") {
		return nil, fail.Errorf("A repository's URL or alias cannot hold a line break.")
	}
	text := fmt.Sprintf("[%s]\nbaseurl=%s\nenabled=%s\nautorefresh=%s\n", z.Alias, z.URL, digit(z.Enabled), digit(z.AutoRefresh))
	file, _, err := task.TempFile("", ".repo", strings.NewReader(text))
	return []string{file}, err
}

func (z zypperRepository) Compare(have zyppRepositories) ([]module.Difference, error) {
	run := func(args ...any) act.Action {
		return act.Command("zypper", append([]any{"--quiet", "--non-interactive"}, args...)...).Within(act.Scope{Trees: []string{have.dir, zyppDir + "credentials.d"}})
	}
	var steps, undo act.Steps
	for _, s := range have.matching {
		steps = append(steps, run("removerepo", "--", s.name))
		undo = append(undo, act.WriteFile{Found: act.Found{Path: s.file.Path}, FileOptions: s.file.FileOptions, Content: wire.TextPayload(s.file.Text)})
	}
	if z.State == "absent" {
		if steps == nil {
			return nil, nil
		}
		return module.About(have.matching[0].name, module.Removed(steps)), nil
	}
	// zypper cannot change a URL in place. A repository that cannot be added does not cost the one that it was to replace.
	replace := append(steps, act.Try{Undo: undo, Do: run("addrepo", process.Setting("--name", z.Description), process.Option("--priority", z.Priority),
		process.Flag("--disable", !z.Enabled), module.Either(z.NoGPG, "--no-gpgcheck", "--gpgcheck"), process.Flag("--refresh", z.AutoRefresh), "--check", "--", have.source)})
	if len(have.matching) != 1 {
		return module.About(z.Alias, module.Created(replace)), nil
	}
	s := have.matching[0]
	priority, _ := strconv.Atoi(cmp.Or(s.options["priority"], "99")) // another is a difference
	return module.About(z.Alias, module.Together(replace,
		module.Attribute("alias", s.name, &z.Alias, nil),
		module.Attribute("url", urlcreds.Redact(s.options["baseurl"]), pointerIf(!have.vars.sameURL(s.options["baseurl"], z.URL), urlcreds.Redact(z.URL)), nil),
		module.Attribute("description", cmp.Or(s.options["name"], s.name), pointerIf(z.Description != "", z.Description), nil),
		module.Attribute("priority", priority, z.Priority, nil),
		module.Attribute("enabled", s.flag("enabled", true), &z.Enabled, nil),
		module.Attribute("autorefresh", s.flag("autorefresh", false), &z.AutoRefresh, nil),
		module.Attribute("gpgcheck", s.flag("gpgcheck", true), new(!z.NoGPG), nil),
	)), nil
}

func pointerIf(declared bool, text string) *string {
	if !declared {
		return nil
	}
	return &text
}

func (zypperRepository) Explain(failed *act.ExitError) error {
	return fail.Errorf("Zypper failed with rc %d", failed.Code).With("rc", failed.Code, "stdout", failed.Stdout, "stderr", failed.Stderr)
}

// repositoryLists is what zypper knows of a repository's packages, or of those of all.
type repositoryLists struct{ zypperRepository }

func (repositoryLists) Read(*module.Task) (struct{}, error) { return struct{}{}, nil }

func (l repositoryLists) Compare(struct{}) ([]module.Difference, error) {
	refresh := process.Command("zypper", "--quiet", "--non-interactive", process.Flag("--gpg-auto-import-keys", l.ImportKeys), "refresh", "--force", process.Setting("--repo", l.Alias))
	return module.Quietly(module.Needs("lists refreshed", refreshZypper(refresh))), nil
}
