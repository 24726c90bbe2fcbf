package ahead

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/testbed"
)

func TestConvergedTasksTravelTogether(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("more.yml", "- copy: {content: '{{ word }}', dest: '{{ dir }}/included'}\n")
	l.write("vars.yml", "word: hello\n")
	tasks := `
    - file: {path: '{{ dir }}/a', state: directory}
    - include_vars: vars.yml
    - set_fact: {base: '{{ word }}.txt'}
    - lineinfile: {path: '{{ dir }}/{{ base }}', line: '{{ item }}', create: true}
      with_items: [one, two]
    - stat: {path: '{{ dir }}/a'}
      register: a
      until: a is succeeded
    - include_tasks: more.yml
    - command: {cmd: 'touch {{ dir }}/once', creates: '{{ dir }}/once'}
    - meta: flush_handlers
    - file: {path: '{{ a.stat.path }}/b', state: directory}
    - stat: {path: '{{ dir }}/included'}
      register: included
    - slurp: {src: '{{ included.stat.path }}'}
`
	l.want(l.play(1, tasks), 0)
	// The first brings all that depends on no answer, and the second the rest.
	if out := l.want(l.play(1, tasks), 0); out.trips() != 2 || !strings.Contains(out.text, "changed=0") {
		t.Errorf("%d trips:\n%s", out.trips(), out.text)
	}
}

func TestTasksThatAskTheSameTravelTogether(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	tasks := `
    - {stat: {path: '{{ dir }}'}, register: first}
    - {stat: {path: '{{ dir }}/missing'}, register: second, changed_when: false, failed_when: true, ignore_errors: true}
    - {stat: {path: '{{ dir }}'}, register: third}
    - {stat: {path: '{{ dir }}/missing'}, register: fourth}
    - assert: {that: [first == third, fourth is succeeded, "'failed_when_result' not in fourth"]}
`
	if out := l.want(l.play(1, tasks), 0); out.trips() != 1 {
		t.Errorf("%d trips:\n%s", out.trips(), out.text)
	}
}

func TestNothingOfATaskThatNeverComesReachesTheHost(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	ssh := l.write("ssh", "#!/bin/sh\ntee -a "+l.dir+`/sent | exec ssh "$@"`+"\n")
	l.write("key.pem", "content-of-a-file")
	l.want(l.play(1, `
    - ping:
    - stat: {path: /}
      register: found
    - lineinfile: {path: /nowhere, line: under-a-condition}
      when: not found.stat.exists
    - file: {path: /nowhere, state: file}
    - copy: {src: key.pem, dest: /nowhere/guessed}
    - lineinfile: {path: /nowhere, line: under-no-log}
      no_log: true
    - user: {name: nobody, password: in-a-secret-parameter}
    - assert: {that: not found.stat.exists}
    - lineinfile: {path: /nowhere, line: behind-a-guard}
`, "-e", "ansible_ssh_executable="+ssh), 2)
	sent := l.read("sent")
	if !strings.Contains(sent, "/nowhere/guessed") {
		t.Fatal("nothing was read ahead")
	}
	for _, text := range []string{"under-a-condition", "content-of-a-file", "under-no-log", "in-a-secret-parameter", "behind-a-guard"} {
		if strings.Contains(sent, text) {
			t.Errorf("the host was sent %s", text)
		}
	}
}

func TestWhatHasAnEffectHappensOnceAndAtItsTurn(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("facts/count.fact", "#!/bin/sh\necho fact >>"+l.dir+"/log; echo {}\n")
	if err := unix.Mkfifo(l.dir+"/pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	l.want(l.play(1, `
    - ping:
    - ping: {data: "{{ lookup('pipe', 'echo lookup >>log') }}"}
    - ping: {data: second}
    - setup: {fact_path: '{{ dir }}/facts', gather_subset: min}
    - ping: {data: third}
    - ping: {data: fourth}
      failed_when: true
    - slurp: {src: '{{ dir }}/pipe'}
    - file: {path: '{{ dir }}/log', state: absent}
`), 2)
	if log := l.read("log"); log != "lookup\nfact\n" {
		t.Errorf("the log is %q", log)
	}
}

func TestATaskSeesWhatHappenedWhileTheRunWaited(t *testing.T) {
	t.Parallel()
	// Each waits until a program in the background has made the file, which it does after the run's first reading.
	for name, wait := range map[string]string{
		"wait_for": "wait_for: {path: '{{ dir }}/late', sleep: 0}",
		"until":    "{stat: {path: '{{ dir }}/late', get_mime: false}, register: late, until: late.stat.exists, retries: 500, delay: 0.05}",
		"lookup":   `debug: {msg: "{{ lookup('pipe', 'until [ -e late ]; do sleep 0.05; done') }}"}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.want(l.play(1, fmt.Sprintf(`
    - shell: (sleep 0.5; touch {{ dir }}/late) >/dev/null 2>&1 &
      changed_when: false
    - ping:
    - %s
    - stat: {path: '{{ dir }}/late'}
      register: seen
      failed_when: not seen.stat.exists
`, wait)), 0)
		})
	}
}

func TestPlanAndApplyReadAheadToo(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	tasks := "    - lineinfile: {path: '{{ dir }}/lines', line: '{{ item }}', create: true}\n      loop: [a, b]\n"
	for i := range 10 {
		tasks += fmt.Sprintf("    - copy: {dest: '{{ dir }}/%d', content: text}\n", i)
	}
	tasks += "    - lineinfile: {path: '{{ dir }}/lines', line: '{{ item }}'}\n      loop: [b, '{{ last }}', '{{ last }}']\n"
	l.want(l.play(1, tasks, "-e", "last=a"), 0)
	out := l.want(l.command("apply", 1, tasks, "-e", "last=new", "--yes", "--lock=off"), 0)
	if !strings.Contains(out.text, "1 certain change") || l.read("lines") != "a\nb\nnew\n" || out.trips() == 0 || out.trips() > 6 {
		t.Errorf("%d trips, which left %q:\n%s", out.trips(), l.read("lines"), out.text)
	}
}

func TestAWrongGuessCostsNeitherATaskNorTheLogin(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	if err := os.Truncate(l.write("huge", ""), 1<<40); err != nil {
		t.Skip("the file system has no sparse files:", err)
	}
	out := l.want(l.play(1, `
    - block:
        - {stat: {path: /nowhere}, register: s, failed_when: not s.stat.exists}
        - stat: {path: '{{ dir }}/huge'}
      rescue:
        - {command: 'true', timeout: 30}
`), 0)
	if out.count("READ AHEAD") != 1 || out.count("ESTABLISH") != 1 {
		t.Error(out.text)
	}
}

func TestNoPluginRunsForATaskThatNeverComes(t *testing.T) {
	testbed.Need(t, testbed.AnsiblePython(t))
	t.Parallel()
	l := newLab(t)
	l.write("become_plugins/mine.py", fmt.Sprintf(`from ansible.plugins.become import BecomeBase
class BecomeModule(BecomeBase):
    name = "mine"
    def build_become_command(self, cmd, shell):
        open(%q, "w").write("ran")
        return cmd
`, l.dir+"/log"))
	l.want(l.play(1, `
    - {stat: {path: /nowhere}, register: s, failed_when: not s.stat.exists}
    - {stat: {path: /etc}, become: true, become_method: mine}
`), 2)
	if l.read("log") != "" {
		t.Error("the plugin ran")
	}
}

// The first host reads its last task ahead, and then the second, which shares its files, acts.
func TestAnActionOnAnotherHostDiscardsWhatWasRead(t *testing.T) {
	t.Parallel()
	for _, act := range []string{"copy: {dest: '{{ dir }}/shared', content: text}", "{command: 'touch {{ dir }}/shared', changed_when: false}"} {
		l := newLab(t)
		out := l.want(l.play(2, fmt.Sprintf(`
    - ping:
    - block: [%s]
      when: inventory_hostname == 'h2'
    - stat: {path: '{{ dir }}/shared'}
      register: seen
      failed_when: not seen.stat.exists
`, act), "-f", "1"), 0)
		if out.count("READ AHEAD") == 0 {
			t.Errorf("nothing was read ahead:\n%s", out.text)
		}
	}
}
