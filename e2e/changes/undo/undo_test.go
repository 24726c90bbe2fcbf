package undo_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

func TestWhatHasChangedSinceIsLeftAndNamed(t *testing.T) {
	l := newLab(t)
	l.write("tree/edited", "old")
	l.write("tree/plain", "old")
	l.write("tree/gone/secret", "old")
	l.play(`
    - copy: {dest: "{{ root }}/{{ item }}", content: new}
      loop: [edited, plain]
    - file: {path: "{{ root }}/edited", mode: "0600"}
    - file: {path: "{{ root }}/made", state: directory}
    - file: {path: "{{ root }}/gone", state: absent}
    - {name: Migrate, command: "true"}
    - {name: Look, command: "true", changed_when: false}
    - {name: By hand, raw: "true"}`)
	l.muster(0, "playbook --undoable site.yml")
	l.write("tree/edited", "theirs")
	l.write("tree/made/theirs", "theirs")
	l.must(os.Mkdir(l.tree+"/gone", 0o700))
	moved := l.state()

	l.says(l.muster(5, "undo"), "Pass --yes")
	out := l.muster(16, "undo --check")
	l.says(out, "restore ROOT/plain", "conflict: ROOT/edited: its content has changed since", "conflict: ROOT/made: it holds files",
		"conflict: ROOT/gone: it has been made again", `cannot take back "Migrate": it ran a command`, `cannot take back "By hand"`)
	if strings.Contains(out, "Look") {
		t.Errorf("a command that only reads is listed:\n%s", out)
	}
	l.isAs(moved, out)

	l.muster(16, "undo --yes")
	moved["/plain"] = l.state()["/plain"]
	l.isAs(moved, "only one file was to change")
	l.holds("tree/plain", "old")

	l.write("tree/edited", "new")
	l.must(os.Remove(l.tree+"/made/theirs"), os.Remove(l.tree+"/gone"))
	l.muster(0, "undo --yes")
	l.holds("tree/edited", "old")
	l.holds("tree/gone/secret", "old")
	l.says(l.muster(0, "undo --yes"), "There is nothing that can be taken back.")
}

func TestALinkThatWasSwappedInLeadsNowhere(t *testing.T) {
	l := newLab(t)
	l.write("tree/dir/file", "old")
	l.play(`
    - copy: {dest: "{{ root }}/dir/file", content: new}`)
	l.muster(0, "playbook --undoable site.yml")
	l.must(os.Rename(l.tree+"/dir", l.tree+"/elsewhere"), os.Symlink("elsewhere", l.tree+"/dir"))
	l.muster(16, "undo --yes")
	l.holds("tree/elsewhere/file", "new")
}

func TestHandlersRunAgainAfterAllElseAndOnlyWithinTheLimit(t *testing.T) {
	l := newLab(t)
	l.write("hosts.ini", "one\ntwo\n[all:vars]\nansible_connection=local\nroot="+l.tree+"\n")
	l.write("tree/one", "old")
	l.write("tree/two", "old")
	l.play(`
    - copy: {dest: "{{ root }}/{{ inventory_hostname }}", content: new}
      notify: [Load, Load raw]
  handlers:
    - name: Load
      shell: cat {{ inventory_hostname }} >>$TO
      args: {chdir: "{{ root }}"}
      environment: {TO: "{{ inventory_hostname }}.loaded"}
    - {name: Load raw, raw: "echo -n + >>{{ root }}/{{ inventory_hostname }}.loaded"}
    - {name: Never, command: "false"}`)
	l.muster(0, "playbook --undoable site.yml")
	l.says(l.muster(0, "undo --yes --limit two"), `then run handler "Load"`)
	l.holds("tree/one.loaded", "new+")
	l.holds("tree/two.loaded", "new+old+")
	l.muster(0, "undo --yes "+l.latest())
	l.holds("tree/two.loaded", "new+old+new+")
}

func TestAFailedHostIsTakenBack(t *testing.T) {
	l := newLab(t)
	l.write("hosts.ini", "one\ntwo\n[all:vars]\nansible_connection=local\nroot="+l.tree+"\n")
	l.write("tree/two", "old")
	l.play(`
    - copy: {dest: "{{ root }}/{{ inventory_hostname }}", content: new, backup: true}
    - tempfile: {path: "{{ root }}", state: directory}
      when: inventory_hostname == 'two'
    - assert: {that: inventory_hostname == 'one'}`)
	want := l.state()
	out := l.muster(2, "playbook --undo-on-failure site.yml")
	want["/one"] = l.state()["/one"]
	l.isAs(want, out)
	l.holds("tree/one", "new")
}

func TestWhatCannotBeKeptIsNotChanged(t *testing.T) {
	home := fmt.Sprint("/muster-undo-", os.Geteuid())
	for why, prepare := range map[string]func(*lab){
		"undo_limit":                    func(l *lab) { l.env = append(l.env, "MUSTER_UNDO_LIMIT=1") },
		"another account could replace": func(l *lab) { l.must(os.Chmod(l.journals, 0o777)) },
		"belongs to this account alone": func(l *lab) { l.must(os.Symlink(l.TempDir(), l.journals+home)) },
		"this account alone":            func(l *lab) { l.must(os.Mkdir(l.journals+home, 0o755)) },
		"is where that is kept":         func(l *lab) { l.env = append(l.env, "MUSTER_UNDO_DIR="+l.tree+"/big") },
	} {
		t.Run(why, func(t *testing.T) {
			l := newLab(t)
			l.write("tree/big/file", strings.Repeat("x", 3<<20))
			l.play(`
    - file: {path: "{{ root }}/big", state: absent}`)
			prepare(l)
			l.says(l.muster(2, "playbook --undoable site.yml"), "The change was not made", why)
			if info, err := os.Stat(l.tree + "/big/file"); err != nil || info.Size() != 3<<20 {
				t.Errorf("the file was changed: %v", err)
			}
		})
	}
}

func TestAKilledRunWhoseJournalIsGoneIsNotTakenForHarmless(t *testing.T) {
	l := newLab(t)
	l.play(`
    - copy: {dest: "{{ root }}/file", content: new}
    - wait_for: {path: "{{ root }}/never", timeout: 600}
      vars: {ansible_connection: "{{ lookup('pipe', 'touch waiting; echo local') }}"}`)
	cmd := l.command("playbook", "--undoable", "site.yml")
	l.must(cmd.Start())
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(l.dir + "/waiting"); err == nil {
			break
		}
	}
	started := descendants(cmd.Process.Pid)
	l.must(cmd.Process.Kill())
	for _ = cmd.Wait(); slices.ContainsFunc(started, isAlive); {
		time.Sleep(time.Millisecond)
	}
	l.must(os.RemoveAll(l.journals), os.Mkdir(l.journals, 0o755))
	l.says(l.muster(2, "undo --yes"), "no longer has all of the run's journal")
}

func TestJournalsArePrivateAndGoWithAge(t *testing.T) {
	l := newLab(t)
	l.write("tree/file", strings.Repeat("large", 1<<19))
	l.play(`
    - copy: {dest: "{{ root }}/file", content: "{{ text }}"}`)
	before := l.state()
	l.muster(0, "playbook --undoable site.yml -e text=1")
	l.isAs(before, l.muster(0, "undo --yes"))
	l.muster(0, "playbook --undoable site.yml -e text=2")
	old := l.latest()
	l.must(filepath.Walk(l.journals, func(path string, info fs.FileInfo, err error) error {
		if l.must(err); path != l.journals && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -15))
	}))
	l.muster(0, "playbook --undoable site.yml -e text=3")
	l.says(l.muster(2, "undo --yes "+old), "no longer has all of the run's journal")

	size := l.logged()
	l.muster(0, "playbook site.yml -e text=4")
	l.says(l.muster(1, "undo --yes"), "had its hosts keep nothing")
	if l.logged() != size {
		t.Error("a plain run has kept something")
	}
}

func TestNoSecretIsShownOrRecorded(t *testing.T) {
	l := newLab(t)
	l.write("tree/named-hunter2", "was-hunter2")
	l.play(`
    - name: Hidden
      copy: {dest: "{{ root }}/named-{{ 'hunter' ~ 2 }}", content: "is-{{ 'hunter' ~ 2 }}"}
      no_log: true
      notify: Tell
  handlers:
    - {name: Tell, command: "true {{ 'hunter' ~ 2 }}", no_log: true}`)
	out := l.muster(0, "playbook --undoable site.yml") + l.muster(0, "undo --yes")
	l.says(out, `restore what "Hidden" changed`)
	records, _ := filepath.Glob(l.dir + "/runs.db*")
	for _, path := range records {
		text, _ := os.ReadFile(path)
		out += string(text)
	}
	if strings.Contains(out, "hunter2") {
		t.Error("the secret is in the output or the record")
	}
}

func TestANewLoginConfirmsARunThatOutlastsItsTimer(t *testing.T) {
	l, server := newLab(t), testbed.StartSSHD(t)
	l.write("hosts.ini", "one "+server.Vars()+" root="+l.tree+"\n")
	l.play(`
    - copy: {dest: "{{ root }}/first", content: new}
    - pause: {seconds: 7}
    - copy: {dest: "{{ root }}/second", content: new}`)
	l.says(l.muster(0, "playbook --confirm-within 6s site.yml"), "Confirm by a new login")
	if logins := server.Logged("Accepted publickey"); logins != 2 {
		t.Errorf("%d logins, want the run's and a new one", logins)
	}
	if confirmed, _ := filepath.Glob(l.journals + "/*/*/confirmed-*"); len(confirmed) != 1 {
		t.Errorf("the confirmed timers are %v", confirmed)
	}
	l.holds("tree/first", "new")
	l.muster(0, "undo --yes")
	l.holds("tree/second", "")

	l.play("\n    - reboot:")
	l.says(l.muster(4, "playbook --confirm-within 6s site.yml"), "A reboot cannot be part")
}
