package action

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

type rebootArgs struct {
	Command        string   `arg:"reboot_command" doc:"The command that reboots, with its arguments, if not shutdown."`
	SearchPaths    []string `arg:"search_paths" default:"/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin" doc:"The folders to find it in."`
	Message        string   `arg:"msg" default:"Reboot initiated by Ansible" doc:"What users are told."`
	Before         int      `arg:"pre_reboot_delay" default:"0" doc:"Seconds of warning, rounded down to minutes."`
	After          int      `arg:"post_reboot_delay" default:"0" doc:"Seconds to wait before looking for the host."`
	Timeout        int      `arg:"reboot_timeout" aliases:"reboot_timeout_sec" default:"600" doc:"Seconds to wait for the new boot, and again for the test."`
	ConnectTimeout int      `arg:"connect_timeout" aliases:"connect_timeout_sec" doc:"Seconds that one try may take; 30 by default."`
	BootID         string   `arg:"boot_time_command" default:"cat /proc/sys/kernel/random/boot_id" doc:"A command whose output differs with each boot."`
	Test           string   `arg:"test_command" default:"whoami" doc:"A command that succeeds once the host is ready."`
}

// script finds the program and runs it. BusyBox has reboot but no shutdown.
func (a rebootArgs) script() string {
	program, arguments, _ := strings.Cut(cmp.Or(a.Command, fmt.Sprintf("shutdown -r %d %s", max(a.Before, 0)/60, shell.Quote(a.Message))), " ")
	if strings.HasPrefix(program, "/") {
		return a.Command
	}
	search := func(program, arguments string) string {
		return fmt.Sprintf(`for d in %s; do if [ -x "$d"/%s ]; then exec "$d"/%[2]s %s; fi; done; `, shell.Join(a.SearchPaths), shell.Quote(program), arguments)
	}
	script := search(program, arguments)
	if a.Command == "" {
		script += search("reboot", "")
	}
	missing := fmt.Sprintf(`Unable to find command "%s" in search paths: %s`, program, value.Repr(value.Of(a.SearchPaths)))
	return script + "echo " + shell.Quote(missing) + " >&2; exit 127"
}

// rawOutput runs a command that must succeed.
func rawOutput(ctx context.Context, t *Task, command string) (string, error) {
	out, err := t.Remote.Raw(ctx, command, nil)
	if err != nil {
		return "", err
	}
	if out.Code != 0 {
		return "", fail.Errorf("%s ended with status %d: %s", command, out.Code, strings.TrimSpace(out.Stdout+out.Stderr))
	}
	return strings.TrimSpace(out.Stdout), nil
}

// isController also knows the controller when it is reached by ssh or in a chroot: by its boot id and its name.
func isController(ctx context.Context, t *Task) (bool, error) {
	connection, _, err := t.Remote.Vars().Var("ansible_connection")
	if err != nil || collection.Short(value.Str(connection)) == "local" {
		return true, err
	}
	const boot, name = "/proc/sys/kernel/random/boot_id", "/proc/sys/kernel/hostname"
	ourBoot, _ := os.ReadFile(boot) // a controller without these is no Linux host
	ourName, _ := os.ReadFile(name)
	out, err := t.Remote.Raw(ctx, "cat "+boot+" "+name, nil)
	return err == nil && out.Code == 0 && slices.Equal(strings.Fields(out.Stdout), strings.Fields(string(ourBoot)+string(ourName))), err
}

func reboot(ctx context.Context, t *Task, args rebootArgs) (*wire.Result, error) {
	result := answer("changed", false, "elapsed", 0, "rebooted", false)
	here, err := isController(ctx, t)
	if err != nil {
		return nil, err
	}
	if here {
		return gaveUp(result, "Running reboot with local connection would reboot the control node."), nil
	}
	rebooted := value.DictOf("changed", true, "rebooted", true)
	if t.Check {
		result.Values.Update(rebooted)
		result.Changes = []taskresult.Change{{What: "rebooted"}}
		return result, nil
	}
	oldBoot, err := rawOutput(ctx, t, args.BootID)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	// A connection that ends before the answer is what a quick reboot looks like. The boot id will tell.
	if out, err := t.Remote.Raw(ctx, args.script(), nil); err == nil && out.Code != 0 && out.Code < 128 {
		return gaveUp(result, "Reboot command failed. Error was: '%s, %s'", strings.TrimSpace(out.Stdout), strings.TrimSpace(out.Stderr)), nil
	}
	t.Remote.Reset(ctx)
	result.Values.Update(rebooted)
	result.Changes = []taskresult.Change{{What: "rebooted"}}

	wait := waitArgs{ConnectTimeout: cmp.Or(args.ConnectTimeout, 30), Delay: args.After, Sleep: 1, Timeout: args.Timeout}
	stage := "last boot time check"
	err = wait.until(ctx, t, func(ctx context.Context) error {
		boot, err := rawOutput(ctx, t, args.BootID)
		if err == nil && (boot == "" || boot == oldBoot) {
			err = fail.Errorf("boot time has not changed")
		}
		return err
	})
	if err == nil {
		wait.Delay, stage = 0, "post-reboot test command"
		err = wait.until(ctx, t, func(ctx context.Context) error {
			_, err := rawOutput(ctx, t, args.Test)
			return err
		})
	}
	if result.Values.Set("elapsed", int(time.Since(start).Seconds())); connection.PasswordRefused(err) {
		return gaveUp(result, "%v", err), nil
	} else if err != nil {
		return gaveUp(result, "Timed out waiting for %s (timeout=%d): %v", stage, args.Timeout, err), ctx.Err()
	}
	result.Evidence = taskresult.Verified
	return result, nil
}
