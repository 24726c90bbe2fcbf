// Package scm holds the modules that check out source code. They drive the host's own git and svn.
package scm

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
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
	host  *module.Host
	login urlcreds.Git
	env   []string
	umask string
	err   error
}

func (g git) Run(host *module.Host) error {
	c, err := g.prepare(host)
	if err != nil {
		return err
	}
	host.Verified()
	exists := g.Dest != "" && (host.Exists(c.Dest+"/.git") || g.Bare && host.Exists(c.Dest+"/config"))
	before := ""
	if host.Return("before", nil); exists {
		c.moveGitDir()
		before = c.commit("HEAD")
		host.Return("before", before)
	}
	after := before
	switch {
	case exists && !g.Update:
	case exists:
		after = c.update()
	case host.CheckMode() || !g.Clone:
		after = c.remoteCommit()
	default:
		after = c.clone()
	}
	if c.err != nil {
		return c.err
	}
	if host.Return("after", after); before != after {
		c.changed(before, after)
	}
	if g.Archive != "" && (exists || g.Clone) {
		return c.archive(exists && before == after)
	}
	return nil
}

func (g git) prepare(host *module.Host) (*checkout, error) {
	c := &checkout{git: g, host: host, env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_SSH_COMMAND=" + g.sshCommand(host)}}
	switch {
	case g.Dest == "" && g.Clone:
		return nil, module.Failf("the destination directory must be specified unless clone=no")
	case g.SeparateGitDir != "" && g.Bare:
		return nil, module.Failf("parameters are mutually exclusive: separate_git_dir|bare")
	case g.AcceptHostKey && g.AcceptNewHostKey:
		return nil, module.Failf("parameters are mutually exclusive: accept_hostkey|accept_newhostkey")
	case slices.ContainsFunc([]string{g.Repo, g.Version, g.Remote, g.Refspec}, func(s string) bool { return strings.HasPrefix(s, "-") }):
		return nil, module.Failf("repo, version, remote and refspec cannot start with a dash, which git would take for an option.")
	}
	if n, isNumber := g.Umask.(int64); isNumber {
		c.umask = strconv.FormatInt(n, 8)
	} else if g.Umask != nil {
		if c.umask = value.Str(g.Umask); strings.Trim(c.umask, "01234567") != "" {
			return nil, module.Failf("umask must be an octal integer")
		}
	}
	for _, name := range []string{"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"} { // git may quote one
		for _, spelling := range urlcreds.Spellings(host.Getenv(name)) {
			host.Hide(spelling)
		}
	}
	if expanded := host.Expand(g.Repo); strings.HasPrefix(expanded, "/") {
		c.Repo = "file://" + expanded // a plain path would make git ignore depth
	}
	if c.Dest = host.Abs(g.Dest); g.Archive != "" && !filepath.IsAbs(g.Archive) {
		c.Archive = c.Dest + "/" + g.Archive
	}
	if g.SeparateGitDir != "" {
		c.SeparateGitDir = host.RealPath(g.SeparateGitDir)
	}
	var err error
	c.login, err = urlcreds.ForGit(c.Repo, host.Getenv, host.TempDir)
	return c, err
}

func (g git) sshCommand(host *module.Host) string {
	words := []string{cmp.Or(host.Getenv("GIT_SSH_COMMAND"), shell.Quote(cmp.Or(host.Getenv("GIT_SSH"), "ssh"))), host.Getenv("GIT_SSH_OPTS"), g.SSHOpts}
	if g.AcceptHostKey {
		words = append(words, "-o StrictHostKeyChecking=no")
	}
	if g.AcceptNewHostKey {
		words = append(words, "-o StrictHostKeyChecking=accept-new")
	}
	if g.KeyFile != "" {
		words = append(words, "-i", shell.Quote(host.Abs(g.KeyFile)), "-o IdentitiesOnly=yes")
	}
	return strings.Join(append(words, "-o BatchMode=yes"), " ")
}

func (c *checkout) changed(before, after string) {
	if before == "" {
		c.host.Changed(taskresult.Change{What: "created"})
	} else {
		c.host.Changed(taskresult.Change{What: "commit", Before: before, After: after})
	}
	if c.host.DiffMode() {
		text := ">> Newly checked out " + after
		if before != "" {
			text = cmp.Or(c.ask("diff", before, after), ">> Changing from "+before+" to "+after) + "\n"
		}
		c.host.Return("diff", value.DictOf("prepared", text))
	}
}

func (c *checkout) moveGitDir() {
	if c.SeparateGitDir == "" {
		return
	}
	now := c.must("", "rev-parse", "--absolute-git-dir")
	if c.err != nil || c.host.RealPath(now) == c.SeparateGitDir {
		return
	}
	if c.host.Exists(c.SeparateGitDir) {
		c.fail("Separate-git-dir path %s already exists.", c.SeparateGitDir)
		return
	}
	if !c.host.CheckMode() {
		c.must("Unable to move git dir.", "init", "--separate-git-dir", c.SeparateGitDir)
	}
	c.host.Return("git_dir_before", now, "git_dir_now", c.SeparateGitDir)
	c.host.Changed(taskresult.Change{What: "git dir", Before: now, After: c.SeparateGitDir})
}

// archive writes the tree to a file. In check mode that can be compared only if the checkout is current.
func (c *checkout) archive(current bool) error {
	formats := []string{"zip", "tar.gz", "tar", "tgz"}
	i := slices.IndexFunc(formats, func(format string) bool { return strings.HasSuffix(c.Archive, "."+format) })
	if i < 0 {
		return module.Failf("Unable to get file extension from archive file name : %s", c.Archive)
	}
	if c.host.CheckMode() && !current {
		return nil
	}
	dir, err := c.host.TempDir()
	if err != nil {
		return err
	}
	made := filepath.Join(dir, "archive")
	c.must("Failed to perform archive operation", "archive", "--format", formats[i], module.Option("--prefix", c.ArchivePrefix), "--output", made, "HEAD")
	info, statErr := os.Stat(made)
	f, err := c.host.FollowedFile(c.Archive, module.FileOptions{Parents: true})
	if err = cmp.Or(c.err, statErr, err); err != nil {
		return err
	}
	differences, err := c.host.CompareContent(f, module.FilePayload(made, info.Size()))
	if err != nil {
		return err
	}
	return c.host.Apply(module.About("archive", differences))
}
