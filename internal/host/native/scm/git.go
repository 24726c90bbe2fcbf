// Package scm holds the modules that check out source code. They drive the host's own git and svn.
package scm

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewProcedure[git]("git", "Check out a version of a git repository.").WithCheckMode(),
		module.NewProcedure[subversion]("subversion", "Check out or export a revision of a Subversion repository.").WithCheckMode(),
	}
}

type git struct {
	Repo             string   `arg:"repo,required,url" aliases:"name" doc:"The repository's address."`
	Dest             string   `arg:"dest,path" doc:"The folder of the checkout. It is needed unless clone is false."`
	Version          string   `arg:"version" default:"HEAD" doc:"A branch, a tag or a commit. HEAD is the remote's default branch."`
	Remote           string   `arg:"remote" default:"origin" doc:"The remote's name."`
	Refspec          string   `arg:"refspec" doc:"One more refspec to fetch, for a commit that no branch or tag reaches."`
	Reference        string   `arg:"reference" doc:"A repository on the host to borrow objects from."`
	Force            bool     `arg:"force" default:"false" doc:"Discard changes to tracked files."`
	Depth            int      `arg:"depth" doc:"How many commits of history to fetch."`
	Clone            bool     `arg:"clone" default:"true" doc:"Clone where there is no checkout."`
	Update           bool     `arg:"update" default:"true" doc:"Fetch where there is one."`
	Bare             bool     `arg:"bare" default:"false" doc:"Keep a repository without a work tree."`
	SingleBranch     bool     `arg:"single_branch" default:"false" doc:"Clone only the history of version."`
	Recursive        bool     `arg:"recursive" default:"true" doc:"Check out submodules too."`
	TrackSubmodules  bool     `arg:"track_submodules" default:"false" doc:"Move submodules to the tips of their branches."`
	VerifyCommit     bool     `arg:"verify_commit" default:"false" doc:"Require a good signature on the commit or tag."`
	Allowlist        []string `arg:"gpg_allowlist" doc:"The only fingerprints that may have made that signature."`
	AcceptHostKey    bool     `arg:"accept_hostkey" default:"false" doc:"Do not check the server's ssh key at all."`
	AcceptNewHostKey bool     `arg:"accept_newhostkey" default:"false" doc:"Accept the ssh key of a server that is not known yet."`
	KeyFile          string   `arg:"key_file,path" doc:"The one private key that ssh offers."`
	SSHOpts          string   `arg:"ssh_opts" doc:"More options for ssh."`
	Executable       string   `arg:"executable,path" doc:"The git program."`
	Umask            any      `arg:"umask" doc:"The umask for git, in quoted octal."`
	SeparateGitDir   string   `arg:"separate_git_dir,path" doc:"Where to keep the repository, apart from the work tree."`
	Archive          string   `arg:"archive,path" doc:"Also write the tree to this .zip, .tar, .tar.gz or .tgz file. A relative path starts in dest."`
	ArchivePrefix    *string  `arg:"archive_prefix" doc:"What to put before each path in that archive."`
}

func (git) Rules() param.Rules {
	return param.Rules{By: []param.By{{Name: "archive_prefix", Needs: []string{"archive"}}}}
}

// checkout is one run of the git module. After a command has failed, the rest do nothing, and err has the failure.
type checkout struct {
	git
	runner *module.Runner
	login  urlcreds.Git
	env    []string
	umask  string
	err    error
}

func (g git) Run(runner *module.Runner) error {
	c, err := g.prepare(runner)
	if err != nil {
		return err
	}
	runner.Verified()
	exists := g.Dest != "" && (inspect.Exists(runner.Host, c.Dest+"/.git") || g.Bare && inspect.Exists(runner.Host, c.Dest+"/config"))
	before := ""
	if runner.Return("before", nil); exists {
		c.moveGitDir()
		before = c.commit("HEAD")
		runner.Return("before", before)
	}
	after := before
	switch {
	case exists && !g.Update:
	case exists:
		after = c.update()
	case runner.CheckMode() || !g.Clone:
		after = c.remoteCommit()
	default:
		after = c.clone()
	}
	if c.err != nil {
		return c.err
	}
	if runner.Return("after", after); before != after {
		c.changed(before, after)
	}
	if g.Archive != "" && (exists || g.Clone) {
		return c.archive(exists && before == after)
	}
	return nil
}

func (g git) prepare(runner *module.Runner) (*checkout, error) {
	c := &checkout{git: g, runner: runner, env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_SSH_COMMAND=" + g.sshCommand(runner)}}
	switch {
	case g.Dest == "" && g.Clone:
		return nil, fail.Errorf("the destination directory must be specified unless clone=no")
	case g.SeparateGitDir != "" && g.Bare:
		return nil, fail.Errorf("parameters are mutually exclusive: separate_git_dir|bare")
	case g.AcceptHostKey && g.AcceptNewHostKey:
		return nil, fail.Errorf("parameters are mutually exclusive: accept_hostkey|accept_newhostkey")
	case slices.ContainsFunc([]string{g.Repo, g.Version, g.Remote, g.Refspec}, func(s string) bool { return strings.HasPrefix(s, "-") }):
		return nil, fail.Errorf("repo, version, remote and refspec cannot start with a dash, which git would take for an option.")
	}
	if n, isNumber := g.Umask.(int64); isNumber {
		c.umask = strconv.FormatInt(n, 8)
	} else if g.Umask != nil {
		if c.umask = value.Str(g.Umask); strings.Trim(c.umask, "01234567") != "" {
			return nil, fail.Errorf("umask must be an octal integer")
		}
	}
	for _, name := range []string{"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"} { // git may quote one
		for _, spelling := range urlcreds.Spellings(runner.Host.Env().Get(name)) {
			runner.Hide(spelling)
		}
	}
	if expanded := inspect.Expand(runner.Host, g.Repo); strings.HasPrefix(expanded, "/") {
		c.Repo = "file://" + expanded // a plain path would make git ignore depth
	}
	if c.Dest = runner.Host.Env().Abs(g.Dest); g.Archive != "" && !filepath.IsAbs(g.Archive) {
		c.Archive = c.Dest + "/" + g.Archive
	}
	if g.SeparateGitDir != "" {
		c.SeparateGitDir = inspect.RealPath(runner.Host, g.SeparateGitDir)
	}
	var err error
	c.login, err = urlcreds.ForGit(c.Repo, runner.Host.Env().Get, runner.TempDir)
	return c, err
}

func (g git) sshCommand(runner *module.Runner) string {
	words := []string{cmp.Or(runner.Host.Env().Get("GIT_SSH_COMMAND"), shell.Quote(cmp.Or(runner.Host.Env().Get("GIT_SSH"), "ssh"))), runner.Host.Env().Get("GIT_SSH_OPTS"), g.SSHOpts}
	if g.AcceptHostKey {
		words = append(words, "-o StrictHostKeyChecking=no")
	}
	if g.AcceptNewHostKey {
		words = append(words, "-o StrictHostKeyChecking=accept-new")
	}
	if g.KeyFile != "" {
		words = append(words, "-i", shell.Quote(runner.Host.Env().Abs(g.KeyFile)), "-o IdentitiesOnly=yes")
	}
	return strings.Join(append(words, "-o BatchMode=yes"), " ")
}

func (c *checkout) changed(before, after string) {
	if before == "" {
		c.runner.Changed(taskresult.Change{What: "created"})
	} else {
		c.runner.Changed(taskresult.Change{What: "commit", Before: before, After: after})
	}
	if c.runner.DiffMode() {
		text := ">> Newly checked out " + after
		if before != "" {
			text = cmp.Or(c.ask("diff", before, after), ">> Changing from "+before+" to "+after) + "\n"
		}
		c.runner.Return("diff", value.DictOf("prepared", text))
	}
}

func (c *checkout) moveGitDir() {
	if c.SeparateGitDir == "" {
		return
	}
	now := c.must("", "rev-parse", "--absolute-git-dir")
	if c.err != nil || inspect.RealPath(c.runner.Host, now) == c.SeparateGitDir {
		return
	}
	if inspect.Exists(c.runner.Host, c.SeparateGitDir) {
		c.fail("Separate-git-dir path %s already exists.", c.SeparateGitDir)
		return
	}
	if !c.runner.CheckMode() {
		c.must("Unable to move git dir.", "init", "--separate-git-dir", c.SeparateGitDir)
	}
	c.runner.Return("git_dir_before", now, "git_dir_now", c.SeparateGitDir)
	c.runner.Changed(taskresult.Change{What: "git dir", Before: now, After: c.SeparateGitDir})
}

// archive writes the tree to a file. In check mode that can be compared only if the checkout is current.
func (c *checkout) archive(current bool) error {
	formats := []string{"zip", "tar.gz", "tar", "tgz"}
	i := slices.IndexFunc(formats, func(format string) bool { return strings.HasSuffix(c.Archive, "."+format) })
	if i < 0 {
		return fail.Errorf("Unable to get file extension from archive file name : %s", c.Archive)
	}
	if c.runner.CheckMode() && !current {
		return nil
	}
	dir, err := c.runner.TempDir()
	if err != nil {
		return err
	}
	made := filepath.Join(dir, "archive")
	c.must("Failed to perform archive operation", "archive", "--format", formats[i], process.Option("--prefix", c.ArchivePrefix), "--output", made, "HEAD")
	inode, statErr := c.runner.Host.Stat(made)
	f, err := c.runner.FollowedFile(c.Archive, act.FileOptions{Parents: true})
	if err = cmp.Or(c.err, statErr, err); err != nil {
		return err
	}
	differences, err := f.CompareContent(inspect.Payload(c.runner.Host, made, inode.Size))
	if err != nil {
		return err
	}
	return c.runner.Apply(module.About("archive", differences))
}
