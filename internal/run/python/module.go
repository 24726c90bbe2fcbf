package python

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/host/external"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/targetlog"
	"github.com/muster/muster/internal/wire"
)

// A program is a module made ready to send.
type program struct {
	request external.Request // without what depends on the task
	shebang []string
	content wire.Payload
	// onRequest is true if it tells its invocation only when it is asked to, as from ansible-core 2.21.
	onRequest bool
}

// importsModuleUtils recognises a module that is written on ansible-core's library.
var importsModuleUtils = sync.OnceValue(func() *regexp.Regexp {
	const utils = `(?:ansible|ansible_collections\.\w+\.\w+\.plugins)\.module_utils\b`
	return regexp.MustCompile(`(?:from|import) +` + utils + `|from +\.{2,} *module_utils\b|<<INCLUDE_ANSIBLE_MODULE_COMMON>>`)
})

func styleOf(content []byte) external.Style {
	switch {
	case bytes.IndexByte(content[:min(len(content), 1024)], 0) >= 0:
		return external.JSONFile
	case importsModuleUtils().Match(content):
		return external.Python
	case bytes.Contains(content, []byte(external.EmbeddedMark)):
		return external.Embedded
	case bytes.Contains(content, []byte("WANT_JSON")):
		return external.JSONFile
	}
	return external.OldStyle
}

// prepare reads a module and, if it is written on module_utils, has it packed with them.
func (b *Bridge) prepare(r *route) (*program, error) {
	if filepath.Ext(r.module) == ".ps1" {
		return nil, fail.NotNative("a PowerShell module runs only the slow way")
	}
	content, err := os.ReadFile(r.module)
	if err != nil {
		return nil, err
	}
	style, name := styleOf(content), strings.TrimPrefix(r.name, collection.Legacy+".")
	p := &program{request: external.Request{Name: name, Style: string(style)}, shebang: shebang(content)}
	switch {
	case style == external.Python:
		answer, err := b.request().do("build", "name", name, "path", r.module)
		if err != nil {
			return nil, fmt.Errorf("the module %s cannot be packed: %w", name, err)
		}
		built, _ := answer.(*value.Dict)
		archive, _ := built.At("archive").(value.Bytes)
		content, p.request.Import, p.request.Profile = []byte(archive), value.Str(built.At("import")), value.Str(built.At("profile"))
		if p.onRequest = built.At("on_request") == true; len(p.shebang) == 0 {
			p.shebang = []string{"/usr/bin/python"}
		}
	case len(p.shebang) == 0 && bytes.IndexByte(content, 0) < 0:
		return nil, fmt.Errorf("module (%s) is missing interpreter line", name)
	}
	sum := sha1.Sum(content)
	p.content = wire.Payload{Size: int64(len(content)), SHA1: hex.EncodeToString(sum[:]), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content)), nil
	}}
	return p, nil
}

// runModule runs a foreign module on the task's host.
func (b *Bridge) runModule(ctx context.Context, t *action.Task, r *route, args *value.Dict) (*wire.Result, error) {
	if r.module == "" {
		return nil, fmt.Errorf("the module %s was not found in configured module paths", r.name)
	}
	p, err := b.programs.get(r.module, func() (*program, error) { return b.prepare(r) })
	if err != nil {
		return nil, diag.Locate(err, diag.Payload, t.Pos)
	}
	request := p.request
	if err = b.chooseInterpreter(&request, p.shebang, t.Remote.Vars().Var); err != nil {
		return nil, err
	}
	log, err := targetlog.For(b.opts.Config, t.Remote.Vars().Var, t.NoLog)
	if err != nil {
		return nil, err
	}
	request.Keep = config.KeepRemoteFiles.In(b.opts.Config)
	// A module logs its arguments, and knows nothing of vaults.
	masker := t.Files.Secrets.Masker(t.Templar.HasReadSecret())
	hasSecret := !value.Equal(masker.Value(args), args)
	request.Args = args.Clone()
	request.Args.Update(value.DictOf(
		"_ansible_check_mode", t.Check, "_ansible_diff", t.Diff, "_ansible_no_log", log.Off || hasSecret, "_ansible_debug", config.Debug.In(b.opts.Config),
		"_ansible_syslog_facility", log.Facility, "_ansible_keep_remote_files", request.Keep,
		"_ansible_verbosity", t.Verbosity, "_ansible_version", version.Ansible(), "_ansible_module_name", request.Name,
		"_ansible_selinux_special_fs", config.SELinuxSpecialFS.In(b.opts.Config),
		"_ansible_shell_executable", config.Executable.In(b.opts.Config),
	))
	if log.Info != "" {
		request.Args.Set("_ansible_target_log_info", masker.Text(log.Info))
	}
	inject, _ := config.InjectInvocation.For(b.opts.Config, t.Remote.Vars().Var)
	if inject && p.onRequest {
		request.Args.Set("_ansible_inject_invocation", true)
	}
	tracing := slices.ContainsFunc(config.DisplayTraceback.In(b.opts.Config), func(when string) bool { return when == "error" || when == "always" })
	if tracing && !t.NoLog && !hasSecret {
		request.Args.Set("_ansible_tracebacks_for", []string{"error"})
	}
	call := request.Call(p.content)
	if hasSecret {
		call.Log = log.Line(request.Name, args, nil, masker)
	}
	result, err := t.Remote.Call(ctx, call)
	if err != nil {
		return nil, err
	}
	if !inject {
		result.Values.Delete("invocation")
	}
	if traceback, ok := result.Values.At("exception").(string); ok && request.Args.Has("_ansible_tracebacks_for") {
		t.Console.Say(traceback)
	}
	return result, nil
}

// chooseInterpreter applies ansible_NAME_interpreter to a module's first line. For plain python, the host may be left to
// choose among candidates.
func (b *Bridge) chooseInterpreter(r *external.Request, shebang []string, vars config.Vars) (err error) {
	if len(shebang) == 0 {
		return nil
	}
	var chosen string
	if name := filepath.Base(shebang[0]); name == "python" {
		chosen, err = config.InterpreterPython.For(b.opts.Config, vars)
	} else {
		var v any
		if v, _, err = vars("ansible_" + name + "_interpreter"); !value.Truth(v) {
			r.Interpreter = shebang
			return err
		}
		chosen = value.Str(v)
	}
	if err != nil {
		return err
	}
	switch chosen {
	case "auto_legacy", "auto_legacy_silent":
		return diag.Errorf(diag.Variables, diag.Pos{}, "The module interpreter '%s' was not found.", chosen).
			WithHint("ansible-core 2.21 has removed that way to discover Python. Use auto or auto_silent.")
	case "", "auto", "auto_silent":
		r.Interpreter = shebang[1:]
		r.Candidates, err = config.InterpreterPythonFallback.For(b.opts.Config, vars)
		return err
	}
	command, err := shell.Split(chosen)
	if err != nil || len(command) == 0 {
		return diag.Errorf(diag.Variables, diag.Pos{}, "The interpreter %q is not a command.", chosen)
	}
	r.Interpreter, r.Whole = append(command, shebang[1:]...), chosen
	return nil
}
