package scm

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// target is what version names at the remote. With neither a branch nor a tag, it is taken for a commit.
type target struct {
	branch, tag, commit string
	// offered has the remote's refs, as far as the task may fetch them.
	offered map[string]string
}

func (t target) name() string { return cmp.Or(t.branch, t.tag) }

// parseRefs reads lines of an object and a ref's name.
func parseRefs(text string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(text) {
		if object, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); !strings.HasPrefix(object, "ref: ") {
			refs[name] = object
		}
	}
	return refs
}

func (c *checkout) lookUp() {
	source, _, _ := strings.Cut(strings.TrimPrefix(c.Refspec, "+"), ":")
	listing := c.must("", "ls-remote", "--symref", c.login.URL, "HEAD", "refs/heads/*", "refs/tags/*", process.Flag(source, strings.HasPrefix(source, "refs/")))
	t := target{offered: parseRefs(listing)}
	switch branch, tag := "refs/heads/"+c.Version, "refs/tags/"+c.Version; {
	case c.Version == "HEAD":
		t.commit = t.offered["HEAD"]
		if m := defaultBranch.FindStringSubmatch(listing); m != nil {
			t.branch = m[1]
		}
	case t.offered[branch] != "":
		t.branch, t.commit = c.Version, t.offered[branch]
	case t.offered[tag] != "":
		t.tag, t.commit = c.Version, cmp.Or(t.offered[tag+"^{}"], t.offered[tag])
	}
	c.target = t
}

var defaultBranch = regexp.MustCompile(`(?m)^ref: refs/heads/(.*)\tHEAD$`)

// remoteCommit returns the commit that version would lead to, without fetching.
func (c *checkout) remoteCommit() string {
	if c.target.commit != "" {
		return c.target.commit
	}
	known := ""
	if inspect.IsDir(c.stages.Host, c.Dest) {
		known = c.commit(c.Version)
	}
	if known == "" && c.Refspec == "" && strings.Trim(c.Version, "0123456789abcdef") != "" {
		c.fail("Failed to checkout %s: it is not a branch, a tag or a commit.", c.Version)
	}
	return cmp.Or(known, c.Version)
}

// depth returns the option for a shallow history, where that can reach the version.
func (c *checkout) depth() []string {
	if c.Depth > 0 && c.err == nil && c.target.commit == "" && c.Refspec == "" {
		c.stages.Warnf("Ignoring depth argument. Shallow clones are only available for HEAD, branches, tags or in combination with refspec.")
	} else if c.Depth > 0 {
		return []string{"--depth", strconv.Itoa(c.Depth)}
	}
	return nil
}

// clone is the resource of a repository that is missing.
type clone struct{ *checkout }

// Read returns the option for its depth.
func (c clone) Read(task *module.Task) ([]string, error) {
	if c.lookUp(); task.CheckMode() || !c.Clone {
		c.after = c.remoteCommit()
		return nil, c.err
	}
	return c.depth(), c.err
}

func (c clone) Compare(depth []string) ([]module.Difference, error) {
	if !c.Clone { // as in Ansible, it differs and stays so
		return module.Created(nil), nil
	}
	origin := process.Setting("--origin", c.Remote)
	if c.Bare {
		origin = []string{"--bare"}
	}
	var branch []string
	if c.Depth > 0 || c.SingleBranch {
		branch = process.Setting("--branch", c.target.name())
	}
	// What has to be verified is not checked out until it has been.
	steps := act.Steps{c.run("clone", origin, depth, branch, process.Flag("--single-branch", c.SingleBranch), process.Setting("--reference", c.Reference),
		process.Flag("--no-checkout", c.VerifyCommit && !c.Bare), process.Setting("--separate-git-dir", c.SeparateGitDir), "--", c.login.URL, c.Dest)}
	if c.Bare && c.Remote != "origin" {
		steps = append(steps, c.run("remote", "add", c.Remote, c.login.URL))
	}
	return module.Created(steps), nil
}

// remoteURL is the resource of the remote's address.
type remoteURL struct{ *checkout }

// Read reports whether that is another.
func (c remoteURL) Read(task *module.Task) (bool, error) {
	plain := func(address string) string { return strings.TrimPrefix(address, "file://") }
	address := plain(c.ask("config", "--get", "remote."+c.Remote+".url"))
	moved := address != plain(c.Repo) && address != task.Host.Env().Abs(c.Repo)
	task.Return("remote_url_changed", moved)
	return moved, c.err
}

func (c remoteURL) Compare(moved bool) ([]module.Difference, error) {
	if !moved {
		return nil, nil
	}
	return module.Needs("remote url", c.run("remote", "set-url", c.Remote, c.login.URL)), nil
}

// storedLogin is the resource of the credentials in the repository's settings, where git has written the address without.
type storedLogin struct{ *checkout }

func (c storedLogin) Read(task *module.Task) (*module.File, error) {
	if c.login.Options == nil || task.CheckMode() {
		return nil, nil
	}
	dir := c.must("", "rev-parse", "--absolute-git-dir")
	if c.err != nil {
		return nil, c.err
	}
	return task.TextFile(dir+"/config", act.FileOptions{})
}

func (c storedLogin) Compare(settings *module.File) ([]module.Difference, error) {
	if settings == nil {
		return nil, nil
	}
	differences, err := settings.CompareText(c.login.Restored(settings.Text))
	return module.Quietly(differences), err
}

// refs is the resource of the branches and tags that have been fetched. As in Ansible, to fetch is no change.
type refs struct{ *checkout }

// A fetch is what to ask of the remote.
type fetch struct {
	depth, refspecs []string
	tags, due       bool
}

func (c refs) Read(*module.Task) (fetch, error) {
	f, t := fetch{depth: c.depth()}, c.target
	switch f.tags = f.depth == nil && !c.fresh; {
	case c.fresh: // the clone has all but what refspec adds
	case c.Bare:
		f.refspecs = []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	case t.branch != "" && (f.depth != nil || c.SingleBranch):
		f.refspecs = []string{"+refs/heads/" + t.branch + ":refs/remotes/" + c.Remote + "/" + t.branch}
	case t.tag != "" && f.depth != nil:
		f.refspecs = []string{"+refs/tags/" + t.tag + ":refs/tags/" + t.tag}
	case f.depth == nil:
		f.refspecs = []string{"+refs/heads/*:refs/remotes/" + c.Remote + "/*"}
	}
	f.refspecs = append(f.refspecs, process.Flag(c.Refspec, c.Refspec != "")...)
	have := parseRefs(c.ask("for-each-ref", "--format=%(objectname)%09%(refname)"))
	f.due = f.refspecs == nil || c.Version == "FETCH_HEAD" || t.lacksTags(have, f.tags) || f.depth != nil && !c.hasDepth() ||
		slices.ContainsFunc(f.refspecs, func(refspec string) bool { return !t.fetched(refspec, have) })
	return f, c.err
}

// fetched reports whether a refspec is known to bring nothing new.
func (t target) fetched(refspec string, have map[string]string) bool {
	from, to, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
	if !strings.HasPrefix(from, "refs/") || !strings.HasPrefix(to, "refs/") {
		return false
	}
	start, end, several := strings.Cut(from, "*")
	if !several {
		return have[to] != "" && have[to] == t.offered[from]
	}
	for name, object := range t.offered {
		rest, starts := strings.CutPrefix(name, start)
		middle, ends := strings.CutSuffix(rest, end)
		if starts && ends && !strings.HasSuffix(name, "^{}") && have[strings.Replace(to, "*", middle, 1)] != object {
			return false
		}
	}
	return true
}

// lacksTags reports whether a fetch would bring tags: any, or else those that come unasked with the target's commit.
func (t target) lacksTags(have map[string]string, all bool) bool {
	if all {
		return !t.fetched("refs/tags/*:refs/tags/*", have)
	}
	for name, object := range t.offered {
		if strings.HasPrefix(name, "refs/tags/") && object == t.commit && have[strings.TrimSuffix(name, "^{}")] == "" {
			return true
		}
	}
	return false
}

// hasDepth reports whether the target's history is as long as depth, or is shorter and whole.
func (c refs) hasDepth() bool {
	count, err := strconv.Atoi(c.ask("rev-list", "--count", "--first-parent", cmp.Or(c.target.commit, c.Version), "--"))
	return err == nil && (count == c.Depth || count < c.Depth && c.ask("rev-parse", "--is-shallow-repository") == "false")
}

func (c refs) Compare(f fetch) ([]module.Difference, error) {
	if !f.due {
		return nil, nil
	}
	// Submodules may still have an earlier password in their URLs. Their own stage fetches what they lack.
	alone := process.Flag("--no-recurse-submodules", c.login.Options != nil && c.Recursive)
	return module.Quietly(module.Needs("fetched", c.run("fetch", alone, f.depth, process.Flag("--tags", f.tags), process.Flag("--force", c.Force), c.Remote, f.refspecs))), nil
}
