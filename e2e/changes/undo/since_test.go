package undo_test

import (
	"os"
	"strings"
	"testing"
)

func TestPrivilegesGoBackOnlyToTheProgramThatHadThem(t *testing.T) {
	l := newLab(t)
	for _, name := range []string{"same", "edited"} {
		l.write("tree/"+name, "old")
		l.must(os.Chmod(l.tree+"/"+name, 0o755|os.ModeSetuid))
	}
	l.play(`
    - file: {path: "{{ root }}/{{ item }}", mode: "0775"}
      loop: [same, edited]`)
	want := l.state()
	l.muster(0, "playbook --undoable site.yml")
	run, err := os.Stat(l.tree + "/edited")
	l.write("tree/edited", "new")
	l.must(err, os.Chtimes(l.tree+"/edited", run.ModTime(), run.ModTime()))
	want["/edited"] = l.state()["/edited"]
	out := l.muster(16, "undo --yes")
	l.says(out, "conflict: ROOT/edited: its content has changed since")
	l.isAs(want, out)
}

func TestAnUndoLooksWhereItsRunKeptTheJournal(t *testing.T) {
	l := newLab(t)
	l.play(`
    - copy: {dest: "{{ root }}/made", content: new}`)
	want := l.state()
	l.muster(0, "playbook --undoable site.yml")
	l.env = append(l.env, "MUSTER_UNDO_DIR="+t.TempDir())
	l.isAs(want, l.muster(0, "undo --yes"))
}

func TestTheUndoOfAResumeNamesTheRunThatStays(t *testing.T) {
	l := newLab(t)
	l.play(`
    - copy: {dest: "{{ root }}/first", content: new}
    - assert: {that: mended is defined}
    - copy: {dest: "{{ root }}/second", content: new}`)
	want := l.state()
	l.muster(2, "playbook --undoable site.yml")
	first := l.latest()
	l.muster(0, "resume -e mended=1")
	l.says(l.muster(0, "undo --yes"), "'muster undo "+first+"' takes those back")
	l.isAs(want, l.muster(0, "undo --yes "+first))
}

func TestAJobsRecordIsNotBroughtBack(t *testing.T) {
	l := newLab(t)
	l.env = append(l.env, "ANSIBLE_ASYNC_DIR="+l.dir+"/jobs")
	l.play(`
    - {lineinfile: {path: "{{ root }}/made", line: new, create: true}, async: 60, poll: 1}`)
	want := l.state()
	l.muster(0, "playbook --undoable site.yml")
	out := l.muster(0, "undo --yes")
	if l.isAs(want, out); strings.Contains(out, "bring back") {
		t.Errorf("the job's record comes back:\n%s", out)
	}
}

func TestAResumeLeavesOutNoHostThatWasTakenBack(t *testing.T) {
	l := newLab(t)
	l.write("hosts.ini", "one\ntwo\n[all:vars]\nansible_connection=local\nroot="+l.tree+"\n")
	l.play(`
    - copy: {dest: "{{ root }}/{{ inventory_hostname }}", content: new}
    - assert: {that: inventory_hostname == 'one' or mended is defined}`)
	l.muster(2, "playbook --undoable site.yml")
	resume := "resume -e mended=1 " + l.latest()
	l.muster(0, "undo --yes --limit two")
	l.muster(0, "undo --yes")
	undo := l.latest()
	l.says(l.muster(1, resume), "has been taken back on one,")
	l.muster(0, "undo --yes "+undo)
	l.muster(0, resume)
	l.holds("tree/one", "new")
	l.holds("tree/two", "new")
}

func TestWhatWasWrittenUnderAClosedModeIsNotOpened(t *testing.T) {
	l := newLab(t)
	for _, name := range []string{"secret", "log", "twice"} {
		l.write("tree/"+name, "old")
	}
	l.play(`
    - file: {path: "{{ root }}/{{ item }}", mode: "0600"}
      loop: [secret, twice]
    - file: {path: "{{ root }}/log", mode: "0664"}
    - lineinfile: {path: "{{ root }}/twice", line: new}`)
	l.muster(0, "playbook --undoable site.yml")
	l.write("tree/secret", "a password")
	l.write("tree/log", "more lines")
	l.says(l.muster(16, "undo --yes"), "conflict: ROOT/secret: it has been written since")
	for name, want := range map[string]os.FileMode{"secret": 0o600, "log": 0o644, "twice": 0o644} {
		info, err := os.Stat(l.tree + "/" + name)
		if l.must(err); info.Mode() != want {
			t.Errorf("%s has the mode %v, want %v", name, info.Mode(), want)
		}
	}
}
