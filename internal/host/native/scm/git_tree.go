package scm

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// gitDir is the resource of the place where the repository is kept.
type gitDir struct{ *checkout }

// Read returns that place, if it is the wrong one.
func (c gitDir) Read(task *module.Task) (string, error) {
	if c.SeparateGitDir == "" {
		return "", nil
	}
	now := c.must("", "rev-parse", "--absolute-git-dir")
	if c.err != nil || inspect.RealPath(task.Host, now) == c.SeparateGitDir {
		return "", c.err
	}
	if inspect.Exists(task.Host, c.SeparateGitDir) {
		return "", fail.Errorf("Separate-git-dir path %s already exists.", c.SeparateGitDir)
	}
	return now, nil
}

func (c gitDir) Compare(wrong string) ([]module.Difference, error) {
	if wrong == "" {
		return nil, nil
	}
	return module.Attribute("git dir", wrong, &c.SeparateGitDir, c.run("init", "--separate-git-dir", c.SeparateGitDir)), nil
}

func (c gitDir) Report(r *module.Report[string]) {
	if r.Changed() {
		r.Return("git_dir_before", r.Before, "git_dir_now", c.SeparateGitDir)
	}
}

// workTree is the resource of the tracked files.
type workTree struct{ *checkout }

// Read reports whether any is modified.
func (c workTree) Read(*module.Task) (bool, error) {
	modified := !c.Bare && c.must("", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no") != ""
	return modified, c.err
}

const modifiedIn = "Local modifications exist in the destination: "

func (c workTree) Compare(modified bool) ([]module.Difference, error) {
	switch {
	case !modified:
		return nil, nil
	case !c.Force:
		return nil, fail.Errorf(modifiedIn+"%s (force=no).", c.Dest)
	}
	return module.Needs("local modifications discarded", c.run("reset", "--hard", "HEAD")), nil
}

func (c workTree) Report(r *module.Report[bool]) {
	if r.Before {
		r.Return("msg", modifiedIn+c.Dest)
	}
}

func (c *checkout) verify() {
	if !c.VerifyCommit || c.stages.CheckMode() {
		return
	}
	t := c.target
	verb, commit := "verify-commit", cmp.Or(t.commit, c.Version)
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

// head is the resource of what is checked out.
type head struct{ *checkout }

type headState struct {
	// name is what to check out, and commit what that stands for, as far as is known.
	name, commit string
	// attached says that HEAD is on the target's branch, which tracks the remote's, or on none if the target is none.
	attached bool
	// covered says that the remote's settings fetch that branch.
	covered bool
}

func (c head) upstream() string { return c.Remote + "/" + c.target.branch }

func (c head) Read(task *module.Task) (headState, error) {
	branch := c.target.branch
	have := headState{name: cmp.Or(c.target.commit, c.Version)}
	if c.Bare {
		have.name = "HEAD"
	} else if branch != "" && !c.VerifyCommit {
		have.name = "refs/remotes/" + c.upstream() // it may have moved on since it was looked up
	}
	if task.CheckMode() {
		have.commit = c.remoteCommit()
	} else {
		have.commit = c.commit(have.name)
	}
	switch {
	case c.Bare:
	case branch == "":
		have.attached = c.ask("rev-parse", "--symbolic-full-name", "HEAD") == "HEAD"
	case c.ask("rev-parse", "--symbolic-full-name", "HEAD", "@{upstream}") == "refs/heads/"+branch+"\nrefs/remotes/"+c.upstream():
		have.attached, have.covered = true, true
	default:
		fetched := c.ask("config", "--get-all", "remote."+c.Remote+".fetch")
		have.covered = strings.Contains(fetched, "heads/*:") || strings.Contains(fetched, "heads/"+branch+":")
	}
	return have, c.err
}

func (c head) Compare(have headState) ([]module.Difference, error) {
	var steps act.Steps
	switch branch := c.target.branch; {
	case c.Bare: // the fetch has moved it
	case branch == "":
		steps = act.Steps{c.run("checkout", "--force", "--detach", have.name, "--")}
	default:
		if !have.covered {
			steps = act.Steps{c.run("remote", "set-branches", "--add", c.Remote, branch)}
		}
		steps = append(steps, c.run("checkout", "--force", "-B", branch, have.name, "--"), act.Run{Cmd: c.command("branch", "--set-upstream-to", c.upstream()), AnyStatus: true})
	}
	switch {
	case c.fresh:
	case have.commit != c.before && c.before == "": // a repository without a commit
		return module.Created(steps), nil
	case have.commit != c.before:
		return module.Attribute("commit", c.before, &have.commit, steps), nil
	case c.Bare || have.attached && have.commit != "":
		return nil, nil
	}
	return module.Quietly(module.Needs("checked out", steps)), nil
}

func (c head) Report(r *module.Report[headState]) { c.after = r.Before.commit }

// submodules is the resource of the repositories inside the checkout.
type submodules struct{ *checkout }

type submoduleState struct {
	due bool
	// commits has what they are at, if they are due.
	commits string
}

func (c submodules) commits() string {
	return c.ask("submodule", "foreach", "--quiet", "--recursive", "git rev-parse HEAD")
}

// outOfStep matches the status of a submodule that is missing, at another commit, or in conflict.
var outOfStep = regexp.MustCompile(`(?m)^[-+U]`)

// Read takes those that track a branch to be due, since only fetching tells where that is.
func (c submodules) Read(*module.Task) (have submoduleState, _ error) {
	if have.due = c.touched || c.TrackSubmodules; !have.due {
		status := c.try("submodule", "status", "--recursive")
		have.due = status.Code != 0 || outOfStep.MatchString(status.Stdout)
	}
	if have.due {
		have.commits = c.commits()
	}
	return have, c.err
}

func (c submodules) Compare(have submoduleState) ([]module.Difference, error) {
	if !have.due {
		return nil, nil
	}
	sync := c.run("submodule", "sync", "--recursive")
	update := c.run("submodule", "update", "--init", "--recursive", process.Flag("--remote", c.TrackSubmodules), process.Flag("--force", c.Force))
	steps := act.Steps{sync, update}
	if c.login.Options != nil {
		// A relative URL takes the remote's credentials, and is an argument of its clone. So it has none until the last
		// step. The setting would reach the submodules too, and is only for commands that do not enter them.
		bare := []string{"-c", "remote." + c.Remote + ".url=" + c.login.URL}
		steps = act.Steps{
			c.run(bare, "submodule", "sync"), c.run(bare, "submodule", "init"),
			c.run("submodule", "foreach", "git submodule sync --recursive"), update, sync,
		}
	}
	return module.Quietly(module.Needs("submodules", steps)), nil
}

func (c submodules) Report(r *module.Report[submoduleState]) {
	if !r.Before.due || r.CheckMode() || c.commits() == r.Before.commits {
		return
	}
	if r.Return("submodules_changed", true); !c.fresh {
		r.Amend([]taskresult.Change{{What: "submodules"}})
	}
}

// treeArchive is the resource of the file that the tree is written to.
type treeArchive struct {
	*checkout
	// current says that the checkout was as declared already. In check mode there is nothing to compare with otherwise.
	current bool
}

type archiveState struct {
	file    *module.File
	content wire.Payload
}

func (c treeArchive) Read(task *module.Task) (have archiveState, _ error) {
	formats := []string{"zip", "tar.gz", "tar", "tgz"}
	i := slices.IndexFunc(formats, func(format string) bool { return strings.HasSuffix(c.Archive, "."+format) })
	if i < 0 {
		return have, fail.Errorf("Unable to get file extension from archive file name : %s", c.Archive)
	}
	if task.CheckMode() && !c.current {
		return have, nil
	}
	dir, err := task.TempDir()
	if err != nil {
		return have, err
	}
	made := filepath.Join(dir, "archive")
	c.must("Failed to perform archive operation", "archive", "--format", formats[i], process.Option("--prefix", c.ArchivePrefix), "--output", made, "HEAD")
	inode, err := task.Host.Stat(made)
	if err = cmp.Or(c.err, err); err != nil {
		return have, err
	}
	have.content = inspect.Payload(task.Host, made, inode.Size)
	have.file, err = task.FollowedFile(c.Archive, act.FileOptions{Parents: true})
	return have, err
}

func (treeArchive) Compare(have archiveState) ([]module.Difference, error) {
	if have.file == nil {
		return nil, nil
	}
	differences, err := have.file.CompareContent(have.content)
	return module.About("archive", differences), err
}
