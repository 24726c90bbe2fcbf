package e2e

import (
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func TestCompareAsksOnce(t *testing.T) {
	python := testbed.AnsiblePython(t)
	t.Parallel()
	cmd := playbookCommand(t, `  vars_prompt:
    - {name: colour, default: red, private: false}
    - {name: word, prompt: Word, confirm: true}
  tasks:
    - {name: Wait, pause: {prompt: Go on}, register: paused}
    - {debug: {msg: "{{ colour }} {{ word }} {{ paused.user_input }} {{ 100000 | random }}"}, debugger: always}
    - debug: {msg: "{{ word | upper if muster_version is undefined else colour }}"}
`, "-K")
	cmd.Args[1], cmd.Env = "compare", append(cmd.Env, "MUSTER_PYTHON="+python, "LC_ALL=C.UTF-8")
	term := onTerminal(t, cmd)
	term.answer("BECOME password: ", "swordfish1\n")
	term.answer("colour [red]: ", "green\n")
	term.answer("Word: ", "swordfish2\n")
	term.answer("confirm Word: ", "swordfish2\n")
	term.answer("Go on:", "surely\n")
	term.answer("3 results on 1 host compared: 1 difference\r", "")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 14 || strings.Contains(strings.ToLower(term.screen.String()), "swordfish") {
		t.Errorf("it ended with %s, and showed:\n%s", cmd.ProcessState, term.screen.String())
	}
}
