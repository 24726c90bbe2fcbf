package scm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire/taskresult"
)

// try runs git in the checkout, if there is one yet.
func (c *checkout) try(args ...any) process.Output {
	if c.err != nil {
		return process.Output{Code: -1}
	}
	cmd := process.Command(cmp.Or(c.Executable, "git"), append([]any{c.login.Options}, args...)...).WithEnv(c.env...)
	if cmd.Umask = c.umask; inspect.IsDir(c.runner.Host, c.Dest) && args[0] != "clone" {
		cmd.Dir = c.Dest
	}
	var out process.Output
	if out, c.err = c.runner.Host.Query(cmd); c.err != nil {
		out.Code = -1
	}
	out.Stderr = urlcreds.RedactText(out.Stderr) // a submodule or an earlier remote may have credentials of its own
	return out
}

// ask returns what a command prints, or "" if it fails.
func (c *checkout) ask(args ...any) string {
	if out := c.try(args...); out.Code == 0 {
		return strings.TrimSpace(out.Stdout)
	}
	return ""
}

// must runs a command whose failure is the task's.
func (c *checkout) must(failure string, args ...any) string {
	out := c.try(args...)
	if out.Code != 0 && c.err == nil {
		c.err = out.Failf("%s", strings.TrimSpace(failure+" "+out.Stderr))
	}
	return strings.TrimSpace(out.Stdout)
}

func (c *checkout) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fail.Errorf(format, args...)
	}
}

func (c *checkout) commit(name string) string {
	return c.ask("rev-parse", "--quiet", "--verify", name+"^{commit}")
}

// target is what version names at the remote. With neither a branch nor a tag, it is taken for a commit.
type target struct{ branch, tag, commit string }

func (t target) name() string { return cmp.Or(t.branch, t.tag) }

func (c *checkout) lookUp() target {
	branch, tag := "refs/heads/"+c.Version, "refs/tags/"+c.Version
	refs, head := map[string]string{}, ""
	for line := range strings.Lines(c.must("", "ls-remote", "--symref", c.login.URL, "HEAD", branch, tag, tag+"^{}")) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if pointed, ok := strings.CutPrefix(commit, "ref: refs/heads/"); ok && name == "HEAD" {
			head = pointed
		}
		refs[name] = commit
	}
	switch {
	case c.Version == "HEAD":
		return target{branch: head, commit: refs["HEAD"]}
	case refs[branch] != "":
		return target{branch: c.Version, commit: refs[branch]}
	case refs[tag] != "":
		return target{tag: c.Version, commit: cmp.Or(refs[tag+"^{}"], refs[tag])}
	}
	return target{}
}

// remoteCommit returns the commit that version would lead to, without fetching.
func (c *checkout) remoteCommit() string {
	if t := c.lookUp(); t.commit != "" {
		return t.commit
	}
	known := ""
	if inspect.IsDir(c.runner.Host, c.Dest) {
		known = c.commit(c.Version)
	}
	if known == "" && c.Refspec == "" && strings.Trim(c.Version, "0123456789abcdef") != "" {
		c.fail("Failed to checkout %s: it is not a branch, a tag or a commit.", c.Version)
	}
	return cmp.Or(known, c.Version)
}

// depth returns the option for a shallow history, where that can reach the version.
func (c *checkout) depth(t target) []string {
	if c.Depth > 0 && c.err == nil && t.commit == "" && c.Refspec == "" {
		c.runner.Warnf("Ignoring depth argument. Shallow clones are only available for HEAD, branches, tags or in combination with refspec.")
	} else if c.Depth > 0 {
		return []string{"--depth", strconv.Itoa(c.Depth)}
	}
	return nil
}

func (c *checkout) clone() string {
	t, origin := c.lookUp(), process.Setting("--origin", c.Remote)
	if c.Bare {
		origin = []string{"--bare"}
	}
	var branch []string
	if c.Depth > 0 || c.SingleBranch {
		branch = process.Setting("--branch", t.name())
	}
	// What has to be verified is not checked out until it has been.
	c.must("", "clone", origin, c.depth(t), branch, process.Flag("--single-branch", c.SingleBranch), process.Setting("--reference", c.Reference),
		process.Flag("--no-checkout", c.VerifyCommit && !c.Bare), process.Setting("--separate-git-dir", c.SeparateGitDir), "--", c.login.URL, c.Dest)
	if c.Bare && c.Remote != "origin" {
		c.must("", "remote", "add", c.Remote, c.login.URL)
	}
	if c.restoreLogin(); c.Refspec != "" {
		c.must("", "fetch", c.depth(t), c.Remote, c.Refspec)
	}
	return c.switchTo(t, false)
}

func (c *checkout) restoreLogin() {
	if c.login.Options == nil {
		return
	}
	if dir := c.must("", "rev-parse", "--absolute-git-dir"); c.err == nil {
		c.err = c.login.Restore(dir + "/config")
	}
}

func (c *checkout) update() string {
	check := c.runner.CheckMode()
	if !c.Bare && c.must("", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no") != "" {
		msg := "Local modifications exist in the destination: " + c.Dest
		if !c.Force {
			c.fail("%s (force=no).", msg)
			return ""
		}
		if c.runner.Return("msg", msg); !check {
			c.must("", "reset", "--hard", "HEAD")
		}
		c.runner.Changed(taskresult.Change{What: "local modifications discarded"})
	}
	plain := func(address string) string { return strings.TrimPrefix(address, "file://") }
	address := c.ask("config", "--get", "remote."+c.Remote+".url")
	moved := plain(address) != plain(c.Repo) && plain(address) != c.runner.Host.Env().Abs(c.Repo)
	if c.runner.Return("remote_url_changed", moved); moved {
		if !check {
			c.must("Failed to set a new url "+c.Repo+" for "+c.Remote+":", "remote", "set-url", c.Remote, c.login.URL)
			c.restoreLogin()
		}
		c.runner.Changed(taskresult.Change{What: "remote url"})
	}
	if check {
		return c.remoteCommit()
	}
	t := c.lookUp()
	c.fetch(t)
	return c.switchTo(t, true)
}

func (c *checkout) fetch(t target) {
	var refspecs []string
	depth := c.depth(t)
	switch {
	case c.Bare:
		refspecs = []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	case t.branch != "" && (depth != nil || c.SingleBranch):
		refspecs = []string{"+refs/heads/" + t.branch + ":refs/remotes/" + c.Remote + "/" + t.branch}
	case t.tag != "" && depth != nil:
		refspecs = []string{"+refs/tags/" + t.tag + ":refs/tags/" + t.tag}
	case depth == nil:
		refspecs = []string{"+refs/heads/*:refs/remotes/" + c.Remote + "/*"}
	}
	if c.Refspec != "" {
		refspecs = append(refspecs, c.Refspec)
	}
	c.must("Failed to download remote objects and refs:", "fetch", depth, process.Flag("--tags", depth == nil), process.Flag("--force", c.Force), c.Remote, refspecs)
}

// switchTo puts the work tree at the target, and returns its commit.
func (c *checkout) switchTo(t target, existed bool) string {
	name := cmp.Or(t.commit, c.Version)
	if c.VerifyCommit {
		c.verify(t, name)
	}
	if c.Bare {
		return c.commit("HEAD")
	}
	failure, submodules := "Failed to checkout "+c.Version+":", c.submodules()
	if t.branch == "" {
		c.must(failure, "checkout", "--force", "--detach", name, "--")
	} else {
		upstream := c.Remote + "/" + t.branch
		if fetched := c.ask("config", "--get-all", "remote."+c.Remote+".fetch"); !strings.Contains(fetched, "heads/*:") && !strings.Contains(fetched, "heads/"+t.branch+":") {
			c.must(failure, "remote", "set-branches", "--add", c.Remote, t.branch)
		}
		if !c.VerifyCommit {
			name = "refs/remotes/" + upstream // it may have moved on since it was looked up
		}
		c.must(failure, "checkout", "--force", "-B", t.branch, name, "--")
		c.try("branch", "--set-upstream-to", upstream)
	}
	if c.Recursive && inspect.Exists(c.runner.Host, c.Dest+"/.gitmodules") {
		c.must("", "submodule", "sync", "--recursive")
		c.must("Failed to init/update submodules:", "submodule", "update", "--init", "--recursive", process.Flag("--remote", c.TrackSubmodules), process.Flag("--force", c.Force))
		if c.submodules() != submodules {
			if c.runner.Return("submodules_changed", true); existed {
				c.runner.Changed(taskresult.Change{What: "submodules"})
			}
		}
	}
	return c.commit("HEAD")
}

func (c *checkout) submodules() string {
	if !c.Recursive || !inspect.Exists(c.runner.Host, c.Dest+"/.gitmodules") {
		return ""
	}
	return c.ask("submodule", "foreach", "--quiet", "--recursive", "git rev-parse HEAD")
}

func (c *checkout) verify(t target, commit string) {
	verb := "verify-commit"
	if tag := "refs/tags/" + t.tag; t.tag != "" && c.ask("cat-file", "-t", tag) == "tag" && c.commit(tag) == commit {
		verb, commit = "verify-tag", tag
	}
	out := c.try(verb, "--raw", commit)
	if out.Code != 0 {
		c.fail("Failed to verify GPG signature of commit/tag \"%s\"", c.Version)
	}
	for line := range strings.Lines(out.Stderr) {
		// The last field is the fingerprint of the primary key.
		if f := strings.Fields(line); len(f) > 2 && f[0] == "[GNUPG:]" && f[1] == "VALIDSIG" && slices.Contains(c.Allowlist, f[len(f)-1]) {
			return
		}
	}
	if len(c.Allowlist) > 0 {
		c.fail("The gpg_allowlist does not include the public key that signed \"%s\".", c.Version)
	}
}
