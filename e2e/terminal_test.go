package e2e

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/muster/muster/internal/testbed"
)

// playbookCommand returns the command that runs a playbook on localhost, in a folder of its own.
func playbookCommand(t *testing.T, source string, args ...string) *exec.Cmd {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "play.yml"), []byte("- hosts: localhost\n  gather_facts: false\n"+source), 0o600); err != nil {
		t.Fatal(err)
	}
	muster := filepath.Join(testbed.Programs(t), "muster")
	// A command that waits for an answer which never comes is killed, so that the test can show the screen.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, muster, append([]string{"playbook", "play.yml"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "MUSTER_HOST_NOTICE=0", "NO_COLOR=1"}
	return cmd
}

// terminal is the operator's side of a command.
type terminal struct {
	*testing.T
	file   *os.File
	reader *bufio.Reader
	screen strings.Builder
}

func onTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	t.Helper()
	file, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return &terminal{T: t, file: file, reader: bufio.NewReader(file)}
}

// answer reads up to a prompt, and types.
func (term *terminal) answer(prompt, typed string) {
	term.Helper()
	for start := term.screen.Len(); !strings.HasSuffix(term.screen.String()[start:], prompt); {
		b, err := term.reader.ReadByte()
		if err != nil {
			term.Fatalf("%q never appeared in:\n%s", prompt, term.screen.String())
		}
		term.screen.WriteByte(b)
	}
	if _, err := term.file.WriteString(typed); err != nil {
		term.Fatal(err)
	}
}

func TestPrompts(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, `  vars_prompt:
    - {name: colour, prompt: Colour, default: red, private: false}
    - {name: word, prompt: Word, confirm: true}
    - {name: hashed, prompt: Hashed, encrypt: sha512_crypt, salt: abcdefgh}
  tasks:
    - {name: Wait, pause: {prompt: Go on}, register: paused}
    - {name: Declined, fail: }
    - {name: Show, debug: {msg: "{{ colour }} {{ word | length }} {{ paused.user_input }} {{ hashed[:26] }}"}}
`, "--step")
	term := onTerminal(t, cmd)
	term.answer("Colour [red]: ", "\n")
	term.answer("Word: ", "sw{{ 1 }}fish\n")
	term.answer("confirm Word: ", "slip\n")
	term.answer("DO NOT MATCH", "")
	term.answer("Word: ", "sw{{ 1 }}fish\n")
	term.answer("confirm Word: ", "sw{{ 1 }}fish\n")
	term.answer("Hashed: ", "secret\n")
	term.answer("Wait (N)o/(y)es/(c)ontinue: ", "y\n")
	term.answer("Go on:", "surely\n")
	term.answer("Declined (N)o/(y)es/(c)ontinue: ", "n\n")
	term.answer("Show (N)o/(y)es/(c)ontinue: ", "c\n")
	term.answer(`"msg": "red 13 surely $6$rounds=656000$abcdefgh$"`, "")
	if err := cmd.Wait(); err != nil || strings.Contains(term.screen.String(), "fish") || strings.Contains(term.screen.String(), "\x1b") {
		t.Errorf("got %v, or a secret or a colour on the screen:\n%s", err, term.screen.String())
	}
}

func TestAHiddenAnswerToAPauseIsMaskedInTheRecord(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, `  tasks:
    - {pause: {prompt: Passphrase, echo: false}, register: typed}
    - fail: {msg: "not {{ typed.user_input }}"}
`)
	term := onTerminal(t, cmd)
	term.answer("(output is hidden):", "swordfish\n")
	term.answer("failed=1", "")
	_ = cmd.Wait()
	show := exec.CommandContext(t.Context(), cmd.Path, "runs", "show")
	show.Dir, show.Env = cmd.Dir, cmd.Env
	if out, err := show.CombinedOutput(); err != nil || !strings.Contains(string(out), "not ********") {
		t.Errorf("got %v:\n%s", err, out)
	}
}

func TestCtrlCDuringAPauseAsksWhatToDo(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, `  tasks:
    - pause: {minutes: 10}
    - {pause: {prompt: First, echo: false}, register: dropped}
    - pause: {seconds: 1}
    - {pause: {prompt: Second}, register: kept}
    - debug: {msg: "<{{ dropped.user_input }}> <{{ kept.user_input }}>"}
    - {pause: {minutes: 10}, ignore_errors: true}
    - pause: {prompt: Last}
    - command: touch never
`)
	const waiting, choice = "= abort)", "'A' to abort"
	term := onTerminal(t, cmd)
	term.answer(waiting, "a\n\x03")
	term.answer(choice, "xc")
	term.answer("First (output is hidden):", "half\x03")
	term.answer(choice, "C")
	term.answer("Second:", "whole\n")
	term.answer("<> <whole>", "")
	term.answer(waiting, "\x03")
	term.answer(choice, "A")
	term.answer("...ignoring", "")
	term.answer("Last:", "\x03")
	term.answer(choice, "a")
	term.answer("user requested abort!", "")
	term.answer("failed=1", "")
	_ = cmd.Wait()
	if _, err := os.Stat(filepath.Join(cmd.Dir, "never")); cmd.ProcessState.ExitCode() != 2 || err == nil {
		t.Errorf("exit code %d, want 2; the next task ran: %v", cmd.ProcessState.ExitCode(), err == nil)
	}
}

func TestCtrlCTwiceDuringAPauseEndsTheRun(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, "  tasks:\n    - {pause: {prompt: Sure}, ignore_errors: true}\n    - command: touch never\n")
	term := onTerminal(t, cmd)
	term.answer("Sure:", "\x03")
	term.answer("'A' to abort", "\x03")
	_ = cmd.Wait()
	if _, err := os.Stat(filepath.Join(cmd.Dir, "never")); cmd.ProcessState.ExitCode() != 99 || err == nil {
		t.Errorf("exit code %d, want 99; the next task ran: %v", cmd.ProcessState.ExitCode(), err == nil)
	}
}

func TestCtrlCEndsTheRunAndItsCommand(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, "  tasks:\n    - shell: exec sleep 600 > alive\n    - command: touch never\n")
	alive := filepath.Join(cmd.Dir, "alive")
	if err := syscall.Mkfifo(alive, 0o600); err != nil {
		t.Fatal(err)
	}
	term := onTerminal(t, cmd)
	pipe, err := os.Open(alive) // returns once the command has the other end
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	term.answer("TASK [shell]", "\x03")
	term.answer("User interrupted execution", "")
	_, _ = pipe.Read(make([]byte, 1)) // returns once the command is gone
	_ = cmd.Wait()
	if _, err := os.Stat(filepath.Join(cmd.Dir, "never")); cmd.ProcessState.ExitCode() != 99 || err == nil {
		t.Errorf("exit code %d, want 99; the next task ran: %v", cmd.ProcessState.ExitCode(), err == nil)
	}
}

func TestAClosedOutputDoesNotStopTheRun(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, "  tasks: [debug: , command: touch done]\n")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	cmd.Stdout = writer
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 141 {
		t.Fatalf("got %v, want the exit code of a broken pipe", err)
	}
	if _, err := os.Stat(filepath.Join(cmd.Dir, "done")); err != nil {
		t.Error(err)
	}
}

func TestDebugger(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, `  vars: {program: "false"}
  tasks:
    - {name: Try, command: {cmd: "{{ program }}", chdir: /absent}, debugger: on_failed}
    - {name: Stop, fail: , debugger: always}
`)
	term := onTerminal(t, cmd)
	const prompt = "[localhost] TASK: Try (debug)> "
	term.answer(prompt, "del task.args['chdir']\n")
	term.answer(prompt, "redo\n")
	term.answer(prompt, "p (result._result.rc, task_vars['program'])\n")
	term.answer("[1, 'false']", "")
	term.answer(prompt, "task_vars['program'] = 'true'\n")
	term.answer(prompt, "r\n")
	term.answer("changed: [localhost]", "")
	term.answer("Stop (debug)> ", "c\n")
	term.answer("ok=1    changed=1    unreachable=0    failed=1", "")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("exit code %d, want 2", cmd.ProcessState.ExitCode())
	}
}

// waitingTask prints, and then waits until the file go exists.
const waitingTask = `  tasks:
    - shell: echo hunter2
      no_log: true
    - name: Slow
      shell: printf 'first \033[2J\n'; until [ -e go ]; do sleep 0.05; done; printf last
`

func TestLiveOutputAndStatusLine(t *testing.T) {
	t.Parallel()
	cmd := playbookCommand(t, waitingTask, "--live")
	cmd.Env = append(cmd.Env, "TERM=xterm")
	term := onTerminal(t, cmd)
	term.answer(`  localhost | first \u001b[2J`, "")
	term.answer(" for localhost | Slow", "")
	if err := os.WriteFile(filepath.Join(cmd.Dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	term.answer("  localhost | last", "")
	term.answer("without asking a host", "")
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"play 1/1, task 2, 0/1 done", "\x1b[J"} {
		if !strings.Contains(term.screen.String(), want) {
			t.Errorf("%q is not in %q", want, term.screen.String())
		}
	}
	if strings.Contains(term.screen.String(), "hunter2") {
		t.Errorf("the output of a no_log task is in %q", term.screen.String())
	}
}
