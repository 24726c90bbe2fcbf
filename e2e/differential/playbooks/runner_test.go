package playbooks

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/muster/muster/e2e/differential"
	"github.com/muster/muster/internal/lang/jinja"
)

// Some files of a project say how to run it, with one or more words on each line.
const (
	// groupOrderFile is read by testdata/reference.py.
	groupOrderFile  = "group-order"
	argumentsFile   = "arguments"
	environmentFile = "environment"
)

func contents(project *txtar.Archive, name string) string {
	if i := slices.IndexFunc(project.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		return string(project.Files[i].Data)
	}
	return ""
}

// appendTo adds a line to a file of a project, which it may create.
func appendTo(project *txtar.Archive, name, line string) {
	text := contents(project, name) + line + "\n"
	project.Files = slices.DeleteFunc(project.Files, func(f txtar.File) bool { return f.Name == name })
	project.Files = append(project.Files, txtar.File{Name: name, Data: []byte(text)})
}

var unorderedPattern = regexp.MustCompile(`strategy: (free|host_pinned)|--forks`)

// runner runs one project at a time, with either program.
type runner struct {
	t            *testing.T
	muster, home string
	// references has a warm Ansible for each environment, since Ansible reads its settings when it is imported.
	references map[string]*reference
}

type reference struct {
	in  *json.Encoder
	out *bufio.Reader
}

func newRunner(t *testing.T, muster string) *runner {
	return &runner{t, muster, jinja.Must(filepath.EvalSymlinks(t.TempDir())), map[string]*reference{}}
}

func (r *runner) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *runner) environment(project *txtar.Archive) []string {
	return append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "LC_ALL=C.UTF-8", "GOCOVERDIR=" + *coverage,
		"ANSIBLE_FORKS=1", "ANSIBLE_TRANSPORT=local", "ANSIBLE_GATHERING=explicit", "ANSIBLE_SHOW_CUSTOM_STATS=true",
		"ANSIBLE_SSH_EXECUTABLE=" + jinja.Must(filepath.Abs("testdata/no-ssh")), "ANSIBLE_DEPRECATION_WARNINGS=false",
	}, strings.Fields(contents(project, environmentFile))...)
}

// inFolder writes a project's files, runs a program on them and returns the outline of that.
func (r *runner) inFolder(project *txtar.Archive, run func(dir string, args []string) (output []byte, code int)) []string {
	dir := filepath.Join(r.home, "project")
	r.check(os.RemoveAll(dir))
	r.check(os.CopyFS(dir, jinja.Must(txtar.FS(project))))
	output, code := run(dir, strings.Fields(contents(project, argumentsFile)))
	return outline(strings.ReplaceAll(string(output), dir, "."), code, !unorderedPattern.Match(txtar.Format(project)))
}

func (r *runner) own(project *txtar.Archive) []string {
	return r.program(project, r.muster, "playbook")
}

func (r *runner) program(project *txtar.Archive, name string, first ...string) []string {
	return r.inFolder(project, func(dir string, args []string) ([]byte, int) {
		cmd := exec.CommandContext(r.t.Context(), name, slices.Concat(first, args)...)
		cmd.Dir, cmd.Env = dir, r.environment(project)
		output, err := cmd.Output()
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			r.check(err)
		}
		return output, cmd.ProcessState.ExitCode()
	})
}

func (r *runner) ansible(project *txtar.Archive) []string {
	kept := filepath.Join(*cache, fmt.Sprintf("%x-%t", sha256.Sum256(txtar.Format(project)), *unforked))
	if answer, err := os.ReadFile(kept); *cache != "" && err == nil {
		return strings.Split(string(answer), "\n")
	}
	answer := r.inFolder(project, func(dir string, args []string) (_ []byte, code int) {
		ref, output := r.reference(project), filepath.Join(r.home, "output")
		r.check(ref.in.Encode(map[string]any{"dir": dir, "args": args, "output": output, "unforked": *unforked}))
		if _, err := fmt.Fscanln(ref.out, &code); err != nil {
			r.t.Fatal("the reference has stopped: ", err)
		}
		return jinja.Must(os.ReadFile(output)), code
	})
	if *cache != "" {
		r.check(os.WriteFile(kept, []byte(strings.Join(answer, "\n")), 0o644))
	}
	return answer
}

func (r *runner) reference(project *txtar.Archive) *reference {
	key := strings.TrimSpace(contents(project, environmentFile))
	if r.references[key] == nil {
		cmd := exec.CommandContext(r.t.Context(), filepath.Join(differential.Ansible(r.t), "python"), jinja.Must(filepath.Abs("testdata/reference.py")))
		cmd.Dir, cmd.Env, cmd.Stderr = r.home, r.environment(project), r.t.Output()
		r.references[key] = &reference{json.NewEncoder(jinja.Must(cmd.StdinPipe())), bufio.NewReader(jinja.Must(cmd.StdoutPipe()))}
		r.check(cmd.Start())
		r.t.Cleanup(func() { _ = cmd.Wait() })
	}
	return r.references[key]
}
