package cluster

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// tries returns a playbook that ignores the failures of its tasks, and names each by its text.
func tries(tasks map[string]string) string {
	playbook := "- hosts: b1\n  ignore_errors: true\n  tasks:\n"
	for task := range tasks {
		playbook += "    - name: !unsafe |-\n        " + task + "\n      " + task + "\n"
	}
	return playbook
}

// eachSays requires that each task of [tries] has printed its text.
func eachSays(t *testing.T, console string, tasks map[string]string) {
	t.Helper()
	for task, want := range tasks {
		_, said, _ := strings.Cut(console, "TASK ["+task+"]")
		said, _, _ = strings.Cut(said, "TASK [")
		if !strings.Contains(said, want) {
			t.Errorf("%s: no %q in %s", task, want, said)
		}
	}
}

// wholeFolders has a task get all of a folder, or else fail by the name of what is not there.
func (l *lab) wholeFolders(t *testing.T) {
	const left = "/mixed/vault has not been sent to the cluster"
	tasks := map[string]string{
		`copy: {src: app/, dest: DEST/app}`:                                                           "changed: [b1]",
		`copy: {src: mixed, dest: DEST}`:                                                              left,
		`copy: {src: mixed/vault, dest: DEST}`:                                                        left,
		`assemble: {src: mixed, dest: DEST/all, remote_src: no}`:                                      left,
		`debug: msg={{ q('first_found', ['mixed/vault', 'hosts']) }}`:                                 left,
		`copy: {src: linked, dest: DEST, local_follow: no}`:                                           "linked/hosts is a link with an absolute path",
		`debug: msg={{ q('fileglob', 'mixed/*') }}`:                                                   left,
		`debug: msg={{ 'mixed/*' | fileglob }}`:                                                       left,
		`debug: msg={{ 'mixed/vault' is file }}`:                                                      left,
		`debug: msg={{ q('fileglob', 'mixed/*.j2') + ['mixed' is directory] }}`:                       "true",
		`copy: {src: linked, dest: DEST}`:                                                             "changed: [b1]",
		`debug: msg={{ lookup('pipe', 'cat mixed/vault') }}`:                                          "returned 1",
		`debug: msg={{ lookup('pipe', 'mkdir -p new/.git; echo 1 | tee new/.git/index .git/hook') }}`: "ok: [b1]",
	}
	p := l.project(t, map[string]string{"app/.git/HEAD": "ref", "app/__pycache__/x.pyc": "code", ".git/HEAD": "", "mixed/vault": "password", "linked/other": ""})
	playbook := tries(tasks)
	for task := range tasks {
		playbook = strings.Replace(playbook, "\n      "+task, "\n      "+strings.ReplaceAll(task, "DEST", p.out), 1)
	}
	p.write("site.yml", playbook)
	p.write("ansible.cfg", p.read("ansible.cfg")+"vault_password_file = mixed/vault\n")
	if err := os.Symlink(p.path("hosts"), p.path("linked/hosts")); err != nil {
		t.Fatal(err)
	}
	console := p.muster(0, "playbook", "site.yml")
	eachSays(t, console, tasks)
	equal(t, p.read(p.out+"/app/.git/HEAD")+p.read(p.out+"/app/__pycache__/x.pyc"), "refcode")
	equal(t, p.read("new/.git/index")+p.read(".git/hook")+p.read("muster-"+runID.FindString(console)+p.path(".git/hook")), "1\n1\n")
	equal(t, p.read(".git/hook")+p.read("mixed/vault"), "password")
}

// environment has each way to read a variable give the client's value, or fail by its name.
func (l *lab) environment(t *testing.T) {
	const home, release = "The environment variable 'HOME' is set where", "The environment variable 'RELEASE' is set where"
	tasks := map[string]string{
		`debug: msg={{ lookup('env', 'RELEASE') }}`:             release,
		`debug: msg={{ '$RELEASE' | expandvars }}`:              release,
		`debug: msg={{ lookup('pipe', 'echo $RELEASE') }}`:      release,
		`debug: msg={{ lookup('password', '$RELEASE') }}`:       release,
		`debug: msg={{ lookup('env', 'EXTRA') }}`:               "'EXTRA' is not set where this run was asked for",
		`debug: msg={{ lookup('env', 'SAME', 'SENT', 'OWN') }}`: `"same,client,worker"`,
		`debug: msg={{ '~/x' | expanduser }}`:                   home,
		`debug: msg={{ lookup('file', '~/x') }}`:                home,
		`debug: msg={{ q('fileglob', '~/*') }}`:                 home,
		`copy: src=~/x dest=/nonexistent/`:                      home,
		`fetch: src=/etc/passwd dest=~/x`:                       home,
		`include_vars: dir=~/x`:                                 home,
	}
	p := l.project(t, map[string]string{
		"site.yml": tries(tasks), "tasks.yml": "[{hosts: b1, tasks: [import_tasks: ~/x.yml]}]",
		"python.yml": `[{hosts: b1, tasks: [debug: {msg: "got {{ lookup('variable', 'SENT') }}"}, debug: {msg: "{{ lookup('variable', 'RELEASE') }}"}]}]`,
		"lookup_plugins/variable.py": `import os
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        os.environ.copy()
        return [os.getenv(terms[0])]
`})
	l.StartWorker(t, "other", []string{"RELEASE=worker", "EXTRA=worker", "SAME=same", "SENT=worker", "OWN=worker", "MUSTER_CLUSTER_WORKER_ENV=OWN", "MUSTER_PYTHON=" + testbed.AnsiblePython(t)}, "--zone", "other")
	p.env = []string{"MUSTER_CLUSTER_ZONE=other", "RELEASE=client", "SAME=same", "SENT=client", "OWN=client", "MUSTER_CLUSTER_ENV=SENT"}
	eachSays(t, p.muster(0, "playbook", "site.yml"), tasks)
	contains(t, p.muster(4, "playbook", "tasks.yml"), home)
	contains(t, p.muster(1, "playbook", "python.yml"), "got client", "read the environment variable RELEASE")
}

// unclaimed has the password of a run that nobody followed outlast its week, and reach the project before the next run.
func (l *lab) unclaimed(t *testing.T) {
	p := l.project(t, map[string]string{
		"site.yml":    `[{hosts: b1, tasks: [shell: "echo {{ lookup('password', 'new chars=digits') }} >> {{ out }}/said"]}]`,
		"outside.yml": `[{hosts: b1, tasks: [debug: {msg: "{{ lookup('password', out + '/new') }}"}]}]`,
	})
	id := strings.TrimSpace(p.muster(0, "playbook", "site.yml", "--detach"))
	testbed.Eventually(t, "it has ended", func() bool {
		return strings.Contains(l.Postgres.SQL(t, l.URL, "UPDATE muster_cluster.topics SET expires = now() WHERE ended AND id = '"+id+"' RETURNING id"), id)
	})
	l.project(t, nil).muster(0, "adhoc", "b1", "-m", "ping") // whose end removes what has expired
	contains(t, p.muster(0, "playbook", "site.yml"), "The run "+id+" has written files of this project")
	equal(t, p.read(p.out+"/said"), p.read("new")+p.read("new"))
	console := p.muster(2, "playbook", "outside.yml")
	contains(t, console, "would stay on this worker")
	equal(t, strings.Contains(console, "has written files"), false)
}

// overlappingPasswords has two runs that both lack a password's file agree on one, and a run after its removal make another.
func (l *lab) overlappingPasswords(t *testing.T) {
	const say = `shell: "echo {{ lookup('password', 'secrets/new chars=digits') }} >> {{ out }}/said"`
	p := l.project(t, map[string]string{
		"early.yml": "- hosts: b1\n  tasks:\n    - " + say + "\n    - " + held,
		"late.yml":  "- hosts: b2\n  tasks:\n    - " + held + "\n    - " + say,
		"brief.yml": "[{hosts: b1, tasks: [" + say + ", {file: {path: secrets, state: absent}, delegate_to: localhost}]}]",
		"site.yml":  "[{hosts: b1, tasks: [" + say + "]}]",
	})
	l.StartWorker(t, "overlap", nil, "--zone", "overlap") // with room for three runs, whatever the other tests hold
	p.env = []string{"MUSTER_CLUSTER_ZONE=overlap"}
	early := p.start("playbook", "early.yml")
	p.awaitFile("b1")
	late := p.start("playbook", "late.yml")
	p.awaitFile("b2")
	equal(t, strings.Contains(p.muster(0, "playbook", "site.yml"), "Its own are under"), false)
	p.write(p.out+"/go", "")
	equal(t, strings.Contains(p.ends(early, 0)+p.ends(late, 0), "Its own are under"), false)
	equal(t, p.read(p.out+"/said"), strings.Repeat(p.read("secrets/new"), 3))

	if err := os.RemoveAll(p.path("secrets")); err != nil {
		t.Fatal(err)
	}
	p.muster(0, "playbook", "brief.yml")
	p.muster(0, "playbook", "site.yml")
	equal(t, len(slices.Compact(strings.Fields(p.read(p.out+"/said")))), 3)
}

// absolutePaths has the worker's own file never stand in for one that was sent. Here the two machines are one, and the
// file changes once the run has its copy.
func (l *lab) absolutePaths(t *testing.T) {
	const other = "/conf/changed than the one that it was sent"
	tasks := map[string]string{
		`debug: msg={{ lookup('file', at + '/changed') }}`:              other,
		`debug: msg={{ (at + '/gone') is file }}`:                       "/conf/gone than the one that it was sent",
		`copy: src={{ at }} dest={{ out }}`:                             other,
		`template: src={{ at }}/changed dest={{ out }}`:                 other,
		`debug: msg={{ lookup('file', at + '/same', 'conf/changed') }}`: "alike,sent",
	}
	p := l.project(t, map[string]string{"conf/changed": "sent", "conf/gone": "", "conf/same": "alike"})
	p.write("site.yml", "- {hosts: b1, tasks: [shell: 'cd {{ at }}; echo own >changed; rm gone']}\n"+tries(tasks))
	eachSays(t, p.muster(0, "playbook", "site.yml", "-e", "at="+p.path("conf")), tasks)
}
