package cluster

import (
	"crypto/rand"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

// ties has all that ties hosts together cross the zones.
func (l *lab) ties(t *testing.T) {
	p := l.project(t, map[string]string{"site.yml": `
- hosts: all
  tasks:
    - {command: "echo I am {{ inventory_hostname }}", register: me}
    - {debug: {msg: "{{ hostvars.b2.me.stdout }}, says {{ inventory_hostname }} in {{ playbook_dir }}"}}
    - {command: echo once, run_once: true, delegate_to: b1, register: once, notify: after}
    - {shell: "mkdir {{ out }}/turn && sleep 0.05 && rmdir {{ out }}/turn", throttle: 1}
    - {set_fact: {given: "{{ once.stdout }}"}, delegate_to: b2, delegate_facts: true, run_once: true}
    - {raw: "echo {{ item }}", loop: [1, 2]}
    - {command: /bin/true, async: 30, poll: 0}
    - {add_host: {name: late, groups: added, muster_zone: b}}
    - meta: reset_connection
    - block: [{fail: {msg: "no"}, when: "inventory_hostname == 'b1'"}]
      rescue: [{stat: {path: /}}]
  handlers: [{name: after, ping: {}}]
- hosts: added
  strategy: free
  tasks: [{ping: {}}, {debug: {var: hostvars.b2.given}}]
- hosts: a:b
  any_errors_fatal: true
  tasks:
    - assert: {that: inventory_hostname != 'b2', quiet: true}
    - debug: {msg: "never {{ ansible_play_batch }} {{ hostvars[inventory_hostname].me }}"}
`})
	console := p.same(2, "site.yml")
	contains(t, console, "I am b2, says a1 in "+p.dir+`"`, `"hostvars.b2.given": "once"`, "changed: [a1 -> b1(")
	equal(t, strings.Contains(console, "never"), false)
	contains(t, p.muster(0, "check", "site.yml"), "The play 'all' ties hosts together by hostvars (site.yml:5), run_once (site.yml:6), delegate_to (site.yml:6), throttle (site.yml:7), add_host (site.yml:11).",
		"The play 'a:b' ties hosts together by any_errors_fatal (site.yml:22), ansible_play_hosts (site.yml:23).")
	contains(t, p.muster(0, "adhoc", "b", "-a", "echo hello"), "b2 | CHANGED | rc=0 >>\nhello")
}

func (l *lab) rollingUpdate(t *testing.T) {
	p := l.project(t, map[string]string{"hosts": "[web]\na1 muster_zone=a\nb1 muster_zone=b\na2 muster_zone=a\nb2 muster_zone=b\nb3 muster_zone=b\n[lb]\nlb muster_zone=b\n", "site.yml": `
- hosts: web
  serial: 2
  max_fail_percentage: 40
  tasks:
    - {shell: "echo {{ inventory_hostname }} >> {{ out }}/drained", delegate_to: lb}
    - {ping: {}, failed_when: inventory_hostname == 'b2'}
    - ping:
`})
	p.same(2, "site.yml")
	contains(t, p.muster(2, "playbook", "site.yml", "--result", p.out+"/result"), "by serial (site.yml:2), max_fail_percentage (site.yml:2), delegate_to (site.yml:6).")
	equal(t, outcomes(p.result(p.out+"/result")), "a1=successful b1=successful a2=successful b2=failed b3=not_started")
	equal(t, strings.Contains(p.read(p.out+"/drained"), "b3"), false)
}

// files has a run read files in and around its project, and write some.
func (l *lab) files(t *testing.T) {
	big := make([]byte, 3<<20)
	rand.Read(big)
	p := l.project(t, map[string]string{"big": string(big), "stale": "old", "edited": "old", "site.yml": `
- hosts: a1,b
  roles: [installed]
  tasks:
    - copy: {src: big, dest: "{{ out }}/{{ inventory_hostname }}.big"}
    - fetch: {src: "{{ out }}/{{ inventory_hostname }}.big", dest: "got/{{ inventory_hostname }}", flat: true}
    - copy: {content: "{{ lookup('password', 'secrets/db') }} {{ lookup('first_found', ['../beside/file', 'stale']) | basename }} {{ given }}", dest: "{{ out }}/said"}
- hosts: localhost
  tasks:
    - file: {path: stale, state: absent}
    - copy: {content: the run's, dest: edited}
    - ` + held})
	roles := testbed.Tree(t, map[string]string{"installed/tasks/main.yml": "- debug: {msg: from the role}", "given.yml": "given: by a flag"})
	p.write("../beside/file", "")
	p.env = append(p.env, "ANSIBLE_ROLES_PATH="+roles)
	run := p.start("playbook", p.dir+"/site.yml", "-e", "@"+roles+"/given.yml")
	p.awaitFile("localhost")
	p.write("edited", "the user's")
	p.write(p.out+"/go", "")
	console := p.ends(run, 0)
	contains(t, console, "from the role", "have changed here meanwhile")
	equal(t, p.read("got/b2") == string(big) && p.read(p.out+"/a1.big") == string(big), true)
	equal(t, p.read(p.out+"/said"), strings.TrimSpace(p.read("secrets/db"))+" file by a flag")
	equal(t, p.read("stale")+p.read("edited"), "the user's")
	equal(t, p.read(filepath.Join("muster-"+runID.FindString(console), p.dir, "edited")), "the run's")
}

// secrets looks for what a run knew and printed in all that the two servers have written.
func (l *lab) secrets(t *testing.T) {
	const vaulted, given, printed, written = "in-the-vault-7f3a", "on-the-command-line-7f3a", "by-a-host-7f3a", "in-the-project-7f3a"
	p := l.project(t, map[string]string{".vault": "the-clients-own-password", "secret.yml": "vaulted: " + vaulted, "site.yml": `# ` + written + `
- hosts: a1,b1
  vars_files: [secret.yml]
  tasks:
    - {shell: "echo {{ vaulted }} {{ db_password }}; cat {{ out }}/printed", register: said}
    - debug: {var: said.stdout}
    - {command: cat .vault, delegate_to: localhost, register: sent, failed_when: sent.rc == 0}
`})
	p.write(p.out+"/printed", printed)
	p.muster(0, "vault", "encrypt", "--vault-password-file", l.vaultFile, "secret.yml")
	p.write("ansible.cfg", p.read("ansible.cfg")+"vault_password_file = .vault\n")
	console := p.muster(0, "playbook", "site.yml", "-e", "db_password="+given)
	contains(t, console, vaulted+" "+given+`\n`+printed)

	id := runID.FindString(console)
	history := string(jinja.Must(l.Temporal.Command("workflow", "show", "--follow", "--detailed", "--workflow-id", "muster-"+id).CombinedOutput()))
	contains(t, history, id, "target_outcome_summary_v1")
	stored := []string{history}
	l.Postgres.SQL(t, l.URL, "CHECKPOINT")
	for _, dir := range []string{l.Postgres.Dir, l.Temporal.Dir} {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path) // the server removes some meanwhile
			stored = append(stored, string(content))
			return nil
		})
	}
	all := strings.Join(stored, "")
	contains(t, all, p.dir) // which the record has
	for _, secret := range []string{vaulted, given, printed, written, vaultPassword, "the-clients-own-password"} {
		if strings.Contains(all, secret) || strings.Contains(all, base64.RawStdEncoding.EncodeToString([]byte(secret))) {
			t.Errorf("a server has %q", secret)
		}
	}
	record := p.muster(0, "runs", "show", "--json", id)
	contains(t, record, `"`+p.dir+`/site.yml:5"`)
	equal(t, strings.Contains(record, "/workers/"), false)
}

// refusals has what a cluster cannot do as one machine would be an error.
func (l *lab) refusals(t *testing.T) {
	p := l.project(t, map[string]string{
		"rsync.yml": `[{hosts: b, tasks: [{file: {path: "{{ out }}/touched", state: touch}}, synchronize: {src: hosts, dest: "{{ out }}"}]}]`,
		"late.yml":  `[{hosts: b1, tasks: [{synchronize: {src: hosts, dest: "{{ out }}"}, when: true}]}]`,
	})
	contains(t, p.muster(4, "playbook", "rsync.yml"), "synchronize logs in from the run's controller, which is not in the zone b of b1")
	contains(t, p.muster(2, "playbook", "late.yml"), "synchronize logs in from the run's controller")
	equal(t, len(jinja.Must(os.ReadDir(p.out))), 0)
	contains(t, p.muster(5, "playbook", "late.yml", "--vault-password-file", l.vaultFile), "workers hold their own")
	contains(t, p.muster(2, "adhoc", "a1", "-m", "ping", "-e", "{muster_zone: [a]}"), "The muster_zone of a1 must be a name")

	p.muster(0, "cluster", "key", p.out+"/key")
	for setting, want := range map[string]string{
		"MUSTER_CLUSTER_KEY_FILE=" + p.out + "/key": "has another key than this one",
		"MUSTER_CLUSTER_ZONE=b":                     "no worker of muster",
	} {
		other := *p
		other.env = []string{setting}
		contains(t, other.muster(1, "playbook", "late.yml"), want)
	}
}
