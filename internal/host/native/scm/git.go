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
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
)

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewStaged[git]("git", "Check out a version of a git repository."),
		module.NewResource[subversion]("subversion", "Check out or export a revision of a Subversion repository."),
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

// checkout is one run of the git module. After a question or a stage has failed, the rest do nothing, and err has the
// failure.
type checkout struct {
	git
	stages *module.Stages
	login  urlcreds.Git
	env    []string
	umask  string
	err    error

	// before is the commit that was checked out, and after the one that the task leaves.
	before, after string
	target        target
	// fresh says that the task has made the clone, and touched that it has changed the work tree or the remote's URL.
	fresh, touched bool
}

// converge takes one stage, and reports whether anything differed in it.
func converge[S any](c *checkout, resource module.Resource[S]) bool {
	if c.err != nil {
		return false
	}
	report, err := module.Converge(c.stages, resource)
	c.err = err
	return err == nil && len(report.Differences) > 0
}

func (g git) Stages(stages *module.Stages) error {
	c, err := g.prepare(stages)
	if err != nil {
		return err
	}
	exists := g.Dest != "" && (inspect.Exists(stages.Host, c.Dest+"/.git") || g.Bare && inspect.Exists(stages.Host, c.Dest+"/config"))
	if stages.Return("before", nil); exists {
		converge(c, gitDir{c})
		c.before = c.commit("HEAD")
		stages.Return("before", c.before)
	}
	if c.after = c.before; !exists {
		c.create()
	} else if g.Update {
		c.update()
	}
	if c.err != nil {
		return c.err
	}
	if stages.Return("after", c.after); c.before != c.after && stages.DiffMode() {
		stages.Return("diff", value.DictOf("prepared", c.diff()))
	}
	if g.Archive != "" && (exists || g.Clone) {
		converge(c, treeArchive{c, exists && c.before == c.after})
	}
	return c.err
}

func (c *checkout) create() {
	if converge(c, clone{c}); c.stages.CheckMode() || !c.Clone {
		return
	}
	c.fresh = true
	converge(c, storedLogin{c})
	if c.Refspec != "" {
		converge(c, refs{c})
	}
	c.verify()
	c.switchToTarget()
}

func (c *checkout) update() {
	// To discard changes is to check out, which a commit that awaits verification must not be.
	late := c.Force && c.VerifyCommit
	if !late {
		c.touched = converge(c, workTree{c})
	}
	if converge(c, remoteURL{c}) {
		c.touched = true
		converge(c, storedLogin{c})
	}
	c.lookUp()
	converge(c, refs{c})
	if c.verify(); late {
		c.touched = converge(c, workTree{c}) || c.touched
	}
	c.switchToTarget()
}

func (c *checkout) switchToTarget() {
	c.touched = converge(c, head{c}) || c.touched
	if c.Recursive && !c.Bare && inspect.Exists(c.stages.Host, c.Dest+"/.gitmodules") {
		converge(c, submodules{c})
	}
}

func (c *checkout) diff() string {
	if c.before == "" {
		return ">> Newly checked out " + c.after
	}
	return cmp.Or(c.ask("diff", c.before, c.after), ">> Changing from "+c.before+" to "+c.after) + "\n"
}

func (g git) prepare(stages *module.Stages) (*checkout, error) {
	c := &checkout{git: g, stages: stages, env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_SSH_COMMAND=" + g.sshCommand(stages)}}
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
		for _, spelling := range urlcreds.Spellings(stages.Host.Env().Get(name)) {
			stages.Hide(spelling)
		}
	}
	if expanded := inspect.Expand(stages.Host, g.Repo); strings.HasPrefix(expanded, "/") {
		c.Repo = "file://" + expanded // a plain path would make git ignore depth
	}
	if c.Dest = stages.Host.Env().Abs(g.Dest); g.Archive != "" && !filepath.IsAbs(g.Archive) {
		c.Archive = c.Dest + "/" + g.Archive
	}
	if g.SeparateGitDir != "" {
		c.SeparateGitDir = inspect.RealPath(stages.Host, g.SeparateGitDir)
	}
	var err error
	c.login, err = urlcreds.ForGit(c.Repo, stages.Host.Env().Get, stages.TempDir)
	return c, err
}

func (g git) sshCommand(stages *module.Stages) string {
	words := []string{cmp.Or(stages.Host.Env().Get("GIT_SSH_COMMAND"), shell.Quote(cmp.Or(stages.Host.Env().Get("GIT_SSH"), "ssh"))), stages.Host.Env().Get("GIT_SSH_OPTS"), g.SSHOpts}
	if g.AcceptHostKey {
		words = append(words, "-o StrictHostKeyChecking=no")
	}
	if g.AcceptNewHostKey {
		words = append(words, "-o StrictHostKeyChecking=accept-new")
	}
	if g.KeyFile != "" {
		words = append(words, "-i", shell.Quote(stages.Host.Env().Abs(g.KeyFile)), "-o IdentitiesOnly=yes")
	}
	return strings.Join(append(words, "-o BatchMode=yes"), " ")
}
