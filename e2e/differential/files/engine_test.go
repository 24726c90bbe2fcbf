package files

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

//go:embed testdata/warm.py
var warmConnection string

// One loop makes all of a host's calls of a module, since Ansible forks for each task.
const (
	play = `
- hosts: all
  gather_facts: false
  vars: {word: hello, number: 7, things: [a, b]}
  tasks:`
	loop = `
    - %s: "{{ item.args }}"
      check_mode: "{{ item.check }}"
      loop: "{{ calls_of_%s | default([]) }}"
      loop_control: {label: ""}
      ignore_errors: true
      register: made_by_%[2]s`
	save = `
    - copy: {content: "{{ (%s) | to_json }}", dest: "{{ playbook_dir }}/{{ inventory_hostname }}.json"}`
)

func playbook(calls []call) string {
	text, results := play, []string{}
	for _, c := range calls {
		if made := "made_by_" + c.Module + ".results"; !slices.Contains(results, made) {
			text += fmt.Sprintf(loop, strings.TrimPrefix(collections[c.Module]+"."+c.Module, "."), c.Module)
			results = append(results, made)
		}
	}
	return text + fmt.Sprintf(save, strings.Join(results, " + "))
}

var collections = map[string]string{"ini_file": "community.general", "pam_limits": "community.general", "authorized_key": "ansible.posix"}

// engine is a command that runs playbooks.
type engine struct {
	command    []string
	connection string
}

// run makes all the calls in one run of a playbook, on as many local hosts as are worth starting.
func (e engine) run(t *testing.T, calls []call) []outcome {
	t.Helper()
	hosts := min(runtime.NumCPU(), 1+len(calls)/200)
	work, err := filepath.EvalSymlinks(testbed.Tree(t, map[string]string{
		"play.yml": playbook(calls), "ansible.cfg": "", "connection_plugins/warm.py": warmConnection, "tmp/.keep": "", "host_vars/.keep": "",
		"hosts": fmt.Sprintf("h[0:%d] ansible_connection=%s ansible_python_interpreter='{{ ansible_playbook_python }}'", hosts-1, e.connection),
	}))
	must(t, err)
	dir := func(i int) string { return fmt.Sprintf("%s/calls/%d", work, i) }
	items, before := make([]map[string][]any, hosts), make([]tree, len(calls))
	for h := range hosts {
		items[h] = map[string][]any{}
	}
	for i, c := range calls {
		must(t, c.Given.write(dir(i), c.Members))
		before[i], err = readTree(dir(i))
		must(t, err)
		args := strings.NewReplacer(dirMark, dir(i), userMark, account().user, groupMark, account().group).Replace(compact(c.Args))
		own, name := items[i%hosts], "calls_of_"+c.Module
		own[name] = append(own[name], map[string]any{"number": i, "args": json.RawMessage(args), "check": c.Check})
	}
	for h := range hosts {
		must(t, os.WriteFile(fmt.Sprintf("%s/host_vars/h%d.json", work, h), []byte(compact(items[h])), 0o644))
	}
	e.play(t, work)
	outcomes := make([]outcome, len(calls))
	for h := range hosts {
		text, err := os.ReadFile(fmt.Sprintf("%s/h%d.json", work, h))
		must(t, err)
		var results []map[string]any
		must(t, json.Unmarshal(text, &results))
		for _, result := range results {
			i := int(result["item"].(map[string]any)["number"].(float64))
			after, err := readTree(dir(i))
			must(t, err)
			outcomes[i] = newOutcome(result, after.since(before[i]), dir(i))
		}
	}
	if i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.Verdict == "" }); i >= 0 {
		t.Fatalf("%s gave no result for %s", e.command[0], calls[i])
	}
	must(t, os.RemoveAll(work))
	return outcomes
}

// play keeps all that an engine writes for itself in the folder of the playbook.
func (e engine) play(t *testing.T, work string) {
	t.Helper()
	home, _ := os.UserHomeDir() // without one there are no collections in it
	cmd := exec.CommandContext(t.Context(), "sh", append(append([]string{"-c", `umask 022 && exec "$@"`, "sh"}, e.command...), "-i", "hosts", "play.yml")...)
	cmd.Dir, cmd.Env = work, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + work, "TMPDIR=" + work + "/tmp", "ANSIBLE_REMOTE_TMP=" + work + "/tmp", "LC_ALL=C.UTF-8", "TZ=UTC",
		"ANSIBLE_PIPELINING=1", "ANSIBLE_NO_TARGET_SYSLOG=1", "ANSIBLE_INJECT_FACT_VARS=0", "ANSIBLE_DISPLAY_OK_HOSTS=0",
		"ANSIBLE_COLLECTIONS_PATH=" + home + "/.ansible/collections:/usr/share/ansible/collections", "GOCOVERDIR=" + *coverage,
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", e.command[0], err, out[max(0, len(out)-4000):])
	}
}

// answers is what Ansible made of some calls. As a file it has a line of JSON for each.
type answers map[string]answer

type answer struct {
	Call    call    `json:"call"`
	Ansible outcome `json:"ansible"`
}

func readAnswers(t *testing.T, path string) answers {
	t.Helper()
	known := answers{}
	text, err := os.ReadFile(path)
	if !os.IsNotExist(err) {
		must(t, err)
	}
	for line := range bytes.Lines(text) {
		var a answer
		must(t, json.Unmarshal(line, &a))
		known[a.Call.String()] = a
	}
	return known
}

func appendAnswers(t *testing.T, path string, added []answer) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(t, err)
	for _, a := range added {
		_, err := fmt.Fprintln(f, compact(a))
		must(t, err)
	}
	must(t, f.Close())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
