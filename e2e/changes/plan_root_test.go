//go:build privileged

package changes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/testbed"
)

func TestApplyDoesWhatWasPlannedToASystem(t *testing.T) {
	var score planScore
	for seed := *planSeed; seed < *planSeed+max(*planCases/5, 1); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dir := t.TempDir()
			root := testbed.NewRoot(t, dir, testbed.Programs(t))
			root.Sh(t, generate.SystemSetup)
			planCase{t, dir, root.Command}.check(generate.New(seed, generate.Options{System: true}), &score)
		})
	}
	t.Log(score)
}

// newRootCase returns a throwaway root with a project of one play.
func newRootCase(t *testing.T, tasks string) (planCase, *testbed.Root) {
	t.Helper()
	dir := t.TempDir()
	root := testbed.NewRoot(t, dir, testbed.Programs(t))
	root.Sh(t, generate.SystemSetup)
	play := "- {hosts: localhost, gather_facts: false, tasks: [" + tasks + "]}"
	root.Sh(t, fmt.Sprintf("mkdir %s/project; echo %s >%[1]s/project/site.yml", dir, shell.Quote(play)))
	return planCase{t, dir, root.Command}, root
}

func (c planCase) exits(want int, says string, args ...string) {
	c.t.Helper()
	if out, code := c.muster(args...); code != want || !strings.Contains(string(out), says) {
		c.t.Fatalf("%s ended with %d, want %d and %q:\n%s", args, code, want, says, out)
	}
}

func TestApplyStopsWhereAPackageHasGainedADependency(t *testing.T) {
	c, root := newRootCase(t, "{apt: {name: gen-lib}}")
	c.exits(10, "gen-lib absent", "plan", "site.yml", "-o", c.dir+"/site.plan")
	root.Sh(t, "sed -i '/^Package: gen-lib$/a Depends: gen-tool (>= 2)' /srv/gen-repo/Packages; rm -r /var/lib/apt/lists/*; apt-get -qq update")
	c.exits(17, "gen-tool 1", "apply", c.dir+"/site.plan")
	root.Sh(t, "grep -x 1 /usr/share/gen-tool/version")
}

func TestAPlanDoesNotFailForAnAccountThatItWillMake(t *testing.T) {
	c, _ := newRootCase(t, "{user: {name: app}}, {ping: , become: true, become_user: app}")
	c.exits(10, "it becomes app", "plan", "site.yml")
}

func TestKeysAreNotWrittenThroughAnAccountsLink(t *testing.T) {
	for _, task := range []string{"{authorized_key: {user: app, key: ssh-rsa A}}", "{user: {name: app, generate_ssh_key: true, ssh_key_type: ed25519}}"} {
		c, root := newRootCase(t, task)
		root.Sh(t, "useradd -m app; mkdir -m 700 /srv/keys; ln -s /srv/keys ~app/.ssh; chown -h app ~app/.ssh")
		c.exits(2, "is a link to a folder", "playbook", "site.yml")
		root.Sh(t, "rmdir /srv/keys")
	}
}
