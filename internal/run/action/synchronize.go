package action

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/rsync"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// synchronize starts rsync on the controller, or on the machine that the task is delegated to, and has it log in to
// the inventory host by itself.
func synchronize(ctx context.Context, t *Task) (*wire.Result, error) {
	args, err := param.Decode[rsync.Synchronize](t.Args, param.Context{Module: "synchronize"})
	if err != nil {
		return nil, err
	}
	runner, err := t.Remote.Settings()
	if err != nil {
		return nil, err
	}
	target, delegated := runner, t.Remote.Vars() != t.Templar
	if delegated {
		if target, err = connection.NewResolver(t.Config, connection.Flags{Agent: runner.Agent}).Resolve(t.Host, t.Templar.Var, connection.Keywords{}); err != nil {
			return nil, err
		}
	}
	near, far := &args.Src, &args.Dest
	if args.Mode == "pull" {
		near, far = far, near
	}
	if !delegated || runner.Connection == connection.Local {
		*near = onControllerPath(t, *near)
	}
	if target.Connection == connection.Local && runner.Connection == connection.Local {
		*far = onControllerPath(t, *far)
	}
	oneMachine := target.Connection == connection.Local || delegated && runner.Host == target.Host && runner.Port == target.Port
	if !oneMachine && !strings.HasPrefix(*near, "rsync://") && !strings.HasPrefix(*far, "rsync://") {
		if err := reachByRsync(t, args, target, far); err != nil {
			return nil, payloadError(t, err)
		}
	}
	program, _, err := t.Templar.Var("ansible_rsync_path")
	if err != nil {
		return nil, err
	}
	t.Args.Update(value.DictOf("src", args.Src, "dest", args.Dest, "_local_rsync_path", program))
	call := &wire.Call{Module: "synchronize", Args: t.Args}
	if delegated || oneMachine {
		return t.Remote.Call(ctx, call)
	}
	call.Check, call.Diff, call.Env = t.Check, t.Diff, t.Remote.Environment()
	return rsync.Modules().Run(ctx, call), nil
}

// onControllerPath resolves a relative path as copy would, or from the playbook's folder if it does not exist yet.
func onControllerPath(t *Task, path string) string {
	if path = shell.Unquote(path); filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.Contains(path, ":") || len(t.Search) == 0 {
		return path
	}
	if found, _, err := findSource(t, "files", path); err == nil {
		return found
	}
	return t.Search[len(t.Search)-1] + "/" + path
}

// reachByRsync puts the target's address before a path, and gives rsync the way to log in and to become another user.
func reachByRsync(t *Task, args rsync.Synchronize, target connection.Settings, path *string) error {
	switch become := target.Become; {
	case target.Connection != connection.SSH:
		return fail.NotNative("synchronize reaches hosts over ssh only, not by the connection %s; use copy", target.Connection)
	case target.Password != "" && cmp.Or(args.PrivateKey, target.KeyFile) == "":
		return fail.NotNative("synchronize cannot log in with a password; give it a key, or use copy")
	case become.Method == "" || args.RemotePath != "":
	case become.Method != "sudo":
		return fmt.Errorf("synchronize can become another user with sudo only, not %s; set rsync_path", become.Method)
	default:
		t.Args.Set("rsync_path", shell.Join([]string{"sudo", "-u", cmp.Or(become.User, "root"), "rsync"}))
	}
	ssh := []string{cmp.Or(target.Program, "ssh"), "-o", "BatchMode=yes"}
	if !args.Multiplex {
		ssh = append(ssh, "-S", "none")
	}
	if key := cmp.Or(args.PrivateKey, target.KeyFile); key != "" {
		ssh = append(ssh, "-i", key)
	}
	if target.KeyInAgent && args.PrivateKey == "" {
		ssh = append(ssh, "-o", "IdentitiesOnly=yes")
	}
	if port := cmp.Or(args.Port, target.Port); port != 0 {
		ssh = append(ssh, "-o", "Port="+strconv.Itoa(port))
	}
	if target.AcceptAnyHostKey && !args.VerifyHost {
		ssh = append(ssh, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null")
	}
	if args.UseSSHArgs {
		more, err := shell.Split(target.Args + " " + target.CommonArgs + " " + target.ExtraArgs)
		if err != nil {
			return err
		}
		ssh = append(ssh, more...)
	}
	address := target.Host
	if strings.Contains(address, ":") {
		address = "[" + address + "]"
	}
	if args.SetRemoteUser && target.User != "" {
		address = target.User + "@" + address
	}
	t.Args.Set("_ssh", ssh)
	*path = address + ":" + *path
	return nil
}
