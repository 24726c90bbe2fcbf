package scm

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

type subversion struct {
	Repo          string `arg:"repo,required,url" aliases:"name,repository" doc:"The repository's URL."`
	Dest          string `arg:"dest,path" doc:"The folder of the working copy. It is needed unless checkout, update and export are all false."`
	Revision      string `arg:"revision" aliases:"rev,version" default:"HEAD" doc:"The revision."`
	Force         bool   `arg:"force" default:"false" doc:"Discard changes to tracked files."`
	Username      string `arg:"username" doc:"The user to log in as."`
	Password      string `arg:"password,secret" doc:"That user's password. It reaches svn on its input, which takes svn 1.10."`
	Executable    string `arg:"executable,path" doc:"The svn program."`
	Checkout      bool   `arg:"checkout" default:"true" doc:"Check out where there is no working copy."`
	Update        bool   `arg:"update" default:"true" doc:"Update where there is one."`
	Export        bool   `arg:"export" default:"false" doc:"Write the files alone, with no working copy."`
	Switch        bool   `arg:"switch" default:"true" doc:"Move a working copy to repo, if it is of another URL."`
	InPlace       bool   `arg:"in_place" default:"false" doc:"Check out over a folder that exists."`
	ValidateCerts bool   `arg:"validate_certs" default:"false" doc:"Check that the server's certificate is from a known authority."`
}

// workingCopy is what there is at dest, and what it should become.
type workingCopy struct {
	missing, modified bool
	// uneven says that an update may have work though the top is current: parts are at other revisions, or external.
	uneven     bool
	have, want position
	// source is how to name repo to a switch.
	source string
}

type position struct{ revision, url string }

func (p position) lines() []string { return []string{"Revision: " + p.revision, "URL: " + p.url} }

// withoutPassword returns a URL for svn's arguments. It takes no credentials from a URL, but for the user of a tunnel.
func withoutPassword(address string) string {
	bare, login := urlcreds.Cut(address)
	switch user, _, has := strings.Cut(string(login), ":"); {
	case !has:
		return address
	case strings.HasPrefix(address, "svn+"):
		return strings.Replace(bare, "://", "://"+user+"@", 1)
	}
	return bare
}

func (s subversion) repo() string { return withoutPassword(s.Repo) }

func (s subversion) command(args ...any) process.Cmd {
	if _, login := urlcreds.Cut(s.Repo); s.repo() != s.Repo && s.Username+s.Password == "" {
		if s.Username, s.Password = login.Decoded(); s.Password == "" || s.Password == "x-oauth-basic" {
			s.Username, s.Password = "", "" // the user is a token then, and could only be an argument
		}
	}
	general := []any{"--non-interactive", "--no-auth-cache", process.Flag("--trust-server-cert", !s.ValidateCerts),
		process.Setting("--username", s.Username), process.Flag("--password-from-stdin", s.Password != "")}
	// In the plain C locale, svn refuses file names that are not ASCII.
	return process.Command(cmp.Or(s.Executable, "svn"), append(general, args...)...).WithStdin(s.Password).WithEnv("LC_ALL=C.UTF-8")
}

func (s subversion) run(args ...any) act.Run { return act.Run{Cmd: s.command(args...)} }

// svnClient puts questions to svn. After one has failed, the rest have no answer.
type svnClient struct {
	subversion
	host inspect.Reader
	err  error
}

func (c *svnClient) ask(args ...any) (out string) {
	if c.err == nil {
		out, c.err = process.Succeeded(c.host.Query(c.command(args...)))
	}
	return strings.TrimRight(out, "\n")
}

func (c *svnClient) item(name string, target ...string) string {
	return strings.TrimSpace(c.ask("info", "--show-item", name, target))
}

func (c *svnClient) position() position {
	return position{c.item("revision", "--", c.Dest), c.item("url", "--", c.Dest)}
}

func (s subversion) onlyAsks() bool { return !s.Checkout && !s.Update && !s.Export }

func (s subversion) Read(task *module.Task) (w workingCopy, _ error) {
	c := &svnClient{subversion: s, host: task.Host}
	switch {
	case s.onlyAsks():
		w.want.revision = c.item("revision", "--", s.repo())
		return w, c.err
	case s.Dest == "":
		return w, fail.Errorf("the destination directory must be specified unless checkout=no, update=no, and export=no")
	case s.Export || !inspect.Exists(task.Host, s.Dest):
		return workingCopy{missing: true}, nil
	}
	if w.have = c.position(); c.err != nil || !inspect.IsDir(task.Host, s.Dest) {
		if !s.InPlace {
			return w, fail.Errorf("ERROR: %s folder already exists, but its not a subversion repository.", s.Dest)
		}
		return workingCopy{missing: true}, nil
	}
	for _, spelling := range urlcreds.Spellings(w.have.url) { // it may be an earlier password than the task's
		task.Hide(spelling)
	}
	if w.want = w.have; !s.Update {
		return w, nil
	}
	for line := range strings.Lines(c.ask("status", "--quiet", "--ignore-externals", "--", s.Dest)) {
		w.modified = w.modified || !strings.ContainsRune("?X", rune(line[0]))
	}
	if w.modified && !s.Force {
		return w, fail.Errorf("ERROR: modified files exist in the repository.")
	}
	url := withoutPassword(module.Either(s.Switch, s.Repo, w.have.url))
	w.want, w.source = position{c.item("revision", "-r", s.Revision, "--", url), c.item("url", "--", url)}, s.repo()
	if withoutPassword(w.have.url) != w.have.url { // to svn, the repository is another one without it
		root := c.item("repos-root-url", "--", s.Dest)
		if path, within := strings.CutPrefix(w.want.url+"/", withoutPassword(root)+"/"); within {
			w.want.url, w.source = strings.TrimSuffix(root+"/"+path, "/"), "^/"+path
		}
	}
	if w.want == w.have {
		for line := range strings.Lines(c.item("revision", "-R", "--", s.Dest)) {
			w.uneven = w.uneven || !strings.HasPrefix(line, w.have.revision+" ")
		}
		w.uneven = w.uneven || c.ask("propget", "-R", "svn:externals", "--", s.Dest) != ""
	}
	return w, c.err
}

func (s subversion) Compare(w workingCopy) (differences []module.Difference, _ error) {
	revert := s.run("revert", "-R", "--", s.Dest)
	switch {
	case s.Export:
		return module.Created(s.run("export", process.Flag("--force", s.Force), "-r", s.Revision, "--", s.repo(), s.Dest)), nil
	case !s.Checkout && (w.missing || !s.Update):
		return nil, nil
	case w.missing:
		differences = module.Created(s.run("checkout", process.Flag("--force", s.InPlace), "-r", s.Revision, "--", s.repo(), s.Dest))
		if s.InPlace && s.Force {
			differences = module.Then(differences, revert)
		}
		return differences, nil
	case w.modified:
		differences = module.Needs("local modifications discarded", revert)
	}
	update := s.run("update", "-r", s.Revision, "--", s.Dest)
	if s.Switch {
		update = s.run("switch", "-r", s.Revision, "--", w.source, s.Dest)
	}
	moves := module.Together(update, module.Attribute("revision", w.have.revision, &w.want.revision, nil), module.Attribute("url", withoutPassword(w.have.url), new(withoutPassword(w.want.url)), nil))
	if moves == nil && (w.uneven || w.modified) {
		moves = module.Quietly(module.Needs("updated", update))
	}
	return append(differences, moves...), nil
}

func (s subversion) Report(r *module.Report[workingCopy]) {
	w := r.Before
	if !r.CheckMode() && !s.Export && len(r.Differences) > 0 {
		c := &svnClient{subversion: s, host: r.Host}
		if now := c.position(); c.err == nil { // or else what was expected stands
			w.want = now
		}
	}
	switch {
	case s.onlyAsks():
		r.Return("after", w.want.lines()[0])
	case !w.missing && s.Update:
		r.Return("before", w.have.lines(), "after", w.want.lines())
	case w.missing && s.Checkout && !s.Export && !r.CheckMode():
		r.Return("before", nil, "after", w.want.lines())
	}
}
