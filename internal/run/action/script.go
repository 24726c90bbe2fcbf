package action

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

type scriptArgs struct {
	FreeForm   string `arg:"_raw_params" doc:"The script and its arguments, given as the task's text."`
	Cmd        string `arg:"cmd" doc:"The script, on the controller, and its arguments."`
	Executable string `arg:"executable" doc:"The program to run the script with."`
	Chdir      string `arg:"chdir" doc:"The folder to run in, as an absolute path."`
	Creates    string `arg:"creates" doc:"Do not run if this path exists."`
	Removes    string `arg:"removes" doc:"Run only if this path exists."`
}

func (scriptArgs) Rules() param.Rules {
	forms := [][]string{{"_raw_params", "cmd"}}
	return param.Rules{Exclusive: forms, OneOf: forms}
}

func script(ctx context.Context, t *Task) (*wire.Result, error) {
	args, err := param.Decode[scriptArgs](t.Args, param.Context{Module: "script", Warn: t.Warn})
	if err != nil {
		return nil, err
	}
	if result, err := args.guard(ctx, t); result != nil || err != nil {
		return result, err
	}
	if args.Chdir != "" && !filepath.IsAbs(args.Chdir) {
		return nil, payloadError(t, fmt.Errorf("chdir %s must be an absolute path for a Unix-aware remote node", args.Chdir))
	}
	name, arguments, err := firstWord(cmp.Or(args.FreeForm, args.Cmd))
	if err != nil {
		return nil, payloadError(t, err)
	}
	path, _, err := findSource(t, "files", name)
	if err != nil {
		return nil, err
	}
	content, err := t.Files.Bytes(path)
	switch {
	case err != nil:
		return nil, payloadError(t, err)
	case t.Check && args.Creates == "" && args.Removes == "":
		return skippedInCheckMode("msg", "Check mode is not supported for this task."), nil
	case t.Check:
		result := answer("changed", true)
		result.Evidence, result.Changes = taskresult.Claimed, []taskresult.Change{{What: "ran"}}
		return result, nil
	}
	line, input := args.launcher(filepath.Base(path), arguments, t.Remote.Environment())
	out, err := t.Remote.Raw(ctx, line, bytes.NewReader(append(input, content...)))
	if err != nil {
		return nil, err
	}
	return ran(out), nil
}

// guard returns a result where creates or removes says that the script need not run.
func (a scriptArgs) guard(ctx context.Context, t *Task) (*wire.Result, error) {
	for _, g := range []struct {
		path, why string
		stopIf    bool
	}{{a.Creates, "exists, matching creates", true}, {a.Removes, "does not exist, matching removes", false}} {
		if g.path == "" {
			continue
		}
		path := shell.Quote(g.path)
		if rest, ok := strings.CutPrefix(g.path, "~/"); ok {
			path = "~/" + shell.Quote(rest)
		}
		out, err := t.Remote.Raw(ctx, "test -e "+path, nil)
		if err != nil {
			return nil, err
		}
		if exists := out.Code == 0; exists == g.stopIf {
			result := answer("changed", false, "skipped", true, "msg", g.path+" "+g.why+" option")
			result.Evidence, result.Skip = taskresult.Verified, taskresult.ByCondition
			return result, nil
		}
	}
	return nil, nil
}

// firstWord cuts the first word off a command line. The rest is left for the host's shell to read.
func firstWord(line string) (word, rest string, err error) {
	line = strings.TrimSpace(line) + " "
	for i, c := range line {
		if c != ' ' && c != '\t' && c != '\n' {
			continue
		}
		if words, err := shell.Split(line[:i]); err == nil && len(words) == 1 {
			return words[0], strings.Join(strings.Split(strings.TrimSpace(line[i:]), "\n"), " "), nil
		}
	}
	return "", "", errors.New("the script's name is missing, or has a quote that is not closed")
}

// launcher returns a command line that saves its input as a script in a private folder, runs it and removes it, and
// the line that must come before the script in that input. That line holds the environment and the arguments, which
// may be secret and so stay out of the command line.
func (a scriptArgs) launcher(name, arguments string, environment []string) (line string, input []byte) {
	var run strings.Builder
	if a.Chdir != "" {
		run.WriteString("cd " + shell.Quote(a.Chdir) + " || exit\n")
	}
	for _, pair := range environment {
		run.WriteString("export " + shell.Quote(pair) + "\n")
	}
	run.WriteString(a.Executable + ` "$script" ` + arguments)
	// The first folder from which a program may be run is the one.
	const steps = `IFS= read -r run
for base in "${TMPDIR:-/tmp}" /var/tmp "$HOME" /dev/shm; do
	dir=$(mktemp -d "$base/muster-XXXXXXXXXX" 2>/dev/null) || continue
	script=$dir/$1
	: >"$script" && chmod 700 "$script" && test -x "$script" && break
	rm -rf "$dir"; script=
done
test -n "$script" || { echo "no temporary folder from which a script can be run" >&2; exit 126; }
trap 'rm -rf "$dir"' EXIT; trap 'exit 129' HUP INT TERM
cat >"$script" && (eval "$(printf %b "$run")")`
	escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(run.String())
	return shell.Join([]string{"/bin/sh", "-c", steps, "sh", name}), []byte(escaped + "\n")
}
