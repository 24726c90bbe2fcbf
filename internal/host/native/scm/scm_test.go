package scm

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/testbed"
)

func TestGit(t *testing.T) {
	testbed.Need(t, "git")
	// The repository r has the tag v1, then a branch dev, and main is one commit past the tag.
	const origin = `export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@a GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@a GIT_AUTHOR_DATE=2001-01-01T00:00Z GIT_COMMITTER_DATE=2001-01-01T00:00Z
		put() { echo $1 >r/x; git -C r add x; git -C r commit -qm $1; }
		git init -qb main r; put 1; git -C r tag -am v1 v1; git -C r checkout -qb dev; put dev; git -C r checkout -q main; put 2
		`
	const cloned = origin + "git clone -q file://$DIR/r w; "
	has := func(text string) string { return `test "$(cat w/x)" = ` + text + "; " }
	checkout := func(args string) string { return "git: {repo: $DIR/r, dest: w, " + args + "}" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "clone", Given: origin, Task: checkout(""), Why: "created", Returns: "before: null", Then: has("2") + "git -C w status -sb | grep main...origin/main"},
		{Name: "tag", Given: origin, Task: checkout("version: v1, umask: '077'"), Then: has("1") + "test $(stat -c %a w/x) = 600"},
		{Name: "shallow branch", Given: origin, Task: checkout("version: dev, depth: 1"), Then: has("dev") + "test $(git -C w rev-list --count HEAD) = 1"},
		{Name: "another shallow branch", Given: origin + "git clone -q --depth 1 file://$DIR/r w", Task: checkout("version: dev, depth: 1"), Then: has("dev")},
		{Name: "update", Given: cloned + "put 3", Task: checkout(""), Then: has("3")},
		{Name: "current", Given: cloned, Task: checkout(""), OK: true},
		{Name: "another branch has moved", Given: cloned + "git -C r checkout -q dev; put 3; git -C r checkout -q main", Task: checkout(""), OK: true, Quiet: "fetch",
			Then: "test $(git -C w rev-parse origin/dev) = $(git -C r rev-parse dev)"},
		{Name: "a new tag", Given: cloned + "git -C r tag v2", Task: checkout(""), OK: true, Quiet: "fetch", Then: "git -C w rev-parse v2"},
		{Name: "a new tag on a shallow clone", Given: origin + "git clone -q --depth 1 file://$DIR/r w; git -C r tag -am v2 v2", Task: checkout("depth: 1"), OK: true, Quiet: "fetch", Then: "git -C w rev-parse v2"},
		{Name: "deeper", Given: origin + "git clone -q --depth 1 file://$DIR/r w", Task: checkout("depth: 5"), OK: true, Quiet: "fetch", Then: "test $(git -C w rev-list --count HEAD) = 2"},
		{Name: "back on its branch", Given: cloned + "git -C w checkout -q -b mine", Task: checkout(""), OK: true, Quiet: "checkout", Then: "git -C w status -sb | grep main...origin/main", Varies: "FILES"},
		{Name: "a local commit", Given: cloned + "git -C w commit -qm mine --allow-empty", Task: checkout(""), Then: "test $(git -C w rev-list --count HEAD) = 2"},
		{Name: "a refspec", Given: origin + "git -C r update-ref refs/pull/1/head dev", Task: checkout("refspec: '+refs/pull/*:refs/remotes/origin/pr/*'"), Then: "git -C w rev-parse origin/pr/1/head"},
		{Name: "bare", Given: origin + "git clone -q --bare file://$DIR/r w; put 3", Task: checkout("bare: yes"), Varies: "FILES", Then: "test $(git -C w rev-list --count HEAD) = 3"},
		{Name: "no clone", Given: origin, Task: checkout("clone: no"), Repeats: true, Why: "created", Then: "test ! -e w"},
		{Name: "unsigned and never checked out", Given: origin + "git clone -q --no-checkout file://$DIR/r w", Task: checkout("verify_commit: yes, force: yes"),
			Fails: "Failed to verify", Unforeseen: true, Then: "test ! -e w/x", Differs: "Ansible checks out first"},
		{Name: "no update", Given: cloned + "put 3", Task: checkout("update: no"), OK: true},
		{Name: "modified", Given: cloned + "echo m >w/x", Task: checkout(""), Fails: "Local modifications exist"},
		{Name: "forced", Given: cloned + "echo m >w/x", Task: checkout("force: yes"), Then: has("2")},
		{Name: "moved", Given: cloned + "git -C w remote set-url origin /nowhere", Task: checkout(""), Why: "remote url"},
		{Name: "no such version", Given: cloned, Task: checkout("version: nope"), Fails: "Failed to checkout nope"},
		{Name: "unsigned", Given: cloned + "put 3", Task: checkout("verify_commit: yes"), Fails: "Failed to verify", Unforeseen: true},
		{Name: "archive", Given: cloned, Task: checkout("archive: a.tgz, archive_prefix: p/"), Then: "tar tf w/a.tgz p/x"},
		{Name: "git dir", Given: cloned + "mkdir g", Task: checkout("separate_git_dir: g/.git"), Then: "test -f w/.git; test -f g/.git/HEAD"},
		{Name: "an option for a repository", Task: "git: {repo: --help, dest: w}", Fails: "cannot start with a dash"},
		{Name: "submodule", Given: origin + "git clone -q r s; git -C r -c protocol.file.allow=always submodule -q add $DIR/s sub; put 3",
			Env: []string{"GIT_ALLOW_PROTOCOL=file"}, Task: checkout(""), Why: "created",
			Returns: "submodules_changed: true", Varies: "after FILES", Then: "test -f w/sub/x"},
	})
}

func TestSubversion(t *testing.T) {
	testbed.Need(t, "svn", "svnadmin")
	const origin = "svnadmin create r; svn -q checkout file://$DIR/r o; echo 1 >o/x; svn -q add o/x; svn -q commit -m 1 o; echo 2 >o/x; svn -q commit -m 2 o; "
	const old = origin + "svn -q checkout -r 1 file://$DIR/r w; "
	checkout := func(args string) string { return "subversion: {repo: 'file://$DIR/r', dest: w, " + args + "}" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "check out", Given: origin, Task: checkout("revision: 1, password: s3cret"), Why: "created", Then: "grep 1 w/x"},
		{Name: "update", Given: old, Task: checkout(""), Why: "revision 1 → 2", Then: "grep 2 w/x"},
		{Name: "modified", Given: old + "echo m >w/x", Task: checkout(""), Fails: "modified files exist"},
		{Name: "forced", Given: old + "echo m >w/x", Task: checkout("force: yes"), Then: "grep 2 w/x"},
		{Name: "current", Given: old, Task: checkout("revision: 1"), OK: true, Returns: "after: ['Revision: 1', 'URL: file://$DIR/r']"},
		{Name: "a file lags", Given: old + "svn -q update w; svn -q update -r 1 w/x", Task: checkout(""), OK: true, Quiet: "update", Then: "grep 2 w/x"},
		{Name: "in place", Given: origin + "mkdir w; echo m >w/x", Task: checkout("in_place: yes, force: yes"), Why: "created", Then: "grep 2 w/x"},
		{Name: "export", Given: origin, Task: checkout("export: yes"), Repeats: true, Then: "test -f w/x; test ! -e w/.svn"},
		{Name: "in the way", Given: origin + "mkdir w", Task: checkout(""), Fails: "not a subversion repository"},
	})
}

func TestGitKeepsCredentialsToItself(t *testing.T) {
	testbed.Need(t, "git")
	served := t.TempDir()
	const publish = "git init -qb main s; git -C s -c user.name=a -c user.email=a@a commit -qm 1 --allow-empty; git clone -q --bare s r; git -C r update-server-info"
	cmd := exec.Command("sh", "-ec", publish)
	if cmd.Dir = served; cmd.Run() != nil {
		t.Fatal("no repository")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "s3cret:" && user+":"+password != "u:s3cret#@" {
			w.Header().Set("WWW-Authenticate", `Basic realm="r"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(served)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	// Git's trace has the command line of each of its subprograms.
	trace := t.TempDir() + "/trace"
	env := []string{"GIT_TRACE=" + trace, "HOME=$DIR", "no_proxy=127.0.0.1"}
	at := func(login string) string { return strings.Replace(server.URL, "//", "//"+login+"@", 1) + "/r" }
	task := func(login string) string { return "git: {repo: '" + at(login) + "', dest: w}" }
	kept := func(login string) string { return "grep -Fx '\turl = " + at(login) + "' w/.git/config" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "a token", Env: env, Task: task("s3cret"), Why: "created", Then: kept("s3cret")},
		{Name: "a new password", Env: env, Given: "git clone -q " + served + "/r w", Task: task("u:s3cret%23%40"), Why: "remote url", Then: kept("u:s3cret%23%40")},
		{Name: "a wrong token", Env: env, Task: task("s3cret2"), Fails: "Authentication failed"},
		{Name: "another scheme", Task: "git: {repo: 'none://s3cret@h/r', dest: w}", Fails: "none", Varies: "cmd",
			Returns: "cmd: git ls-remote --symref none://********@h/r HEAD 'refs/heads/*' 'refs/tags/*'"},
	})
	t.Cleanup(func() {
		if text, err := os.ReadFile(trace); err != nil || strings.Contains(string(text), "s3cret") {
			t.Errorf("%v: %s", err, text)
		}
	})
}
