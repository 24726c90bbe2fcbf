// Package pull checks a repository out, and runs its playbook on this machine, as ansible-pull does.
package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

// Request says what to fetch, and what to run then.
type Request struct {
	URL, Revision, Dir, Module string
	// Sleep is the most seconds to wait first.
	Sleep                                        int
	OnlyIfChanged, Force, Purge, Full, Clean     bool
	AcceptHostKey, VerifyCommit, TrackSubmodules bool
	// Playbook is the run to make in the checkout, and Arguments its flags.
	Playbook  run.Request
	Arguments []string
}

// Do fetches and runs.
func Do(ctx context.Context, o *run.Operator, r *Request) error {
	if r.URL == "" {
		return exit.Optionsf("URL for repository not specified, use -h for help")
	}
	if r.Module != "git" && r.Module != "subversion" {
		return exit.Optionsf("Unsupported repo module %s, choices are git,subversion", r.Module)
	}
	names := ownNames(ctx)
	dir, err := filepath.Abs(userfile.Expand(cmp.Or(r.Dir, filepath.Join(config.Home.In(o.Config), "pull", names[0])), os.LookupEnv))
	if err != nil {
		return err
	}
	o.Display.Print("", "Starting Ansible Pull at "+time.Now().Format(time.DateTime))
	if r.Sleep > 0 {
		seconds := rand.IntN(r.Sleep + 1)
		o.Display.Print("", fmt.Sprintf("Sleeping for %d seconds...", seconds))
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	switch changed, err := checkOut(ctx, o, r, dir, names); {
	case err != nil && (!r.Force || r.VerifyCommit || ctx.Err() != nil):
		return err
	case err != nil:
		_ = o.Report(err) // which shows it
		o.Warn(diag.Warning{Msg: "Unable to update repository. Continuing with (forced) run of playbook."})
	case r.OnlyIfChanged && !changed:
		o.Display.Print("", "Repository has not changed, quitting.")
		return nil
	}
	playbooks, err := choosePlaybooks(dir, r.Playbook.Playbooks, names)
	if err != nil {
		return err
	}
	limit := strings.Join(slices.Concat([]string{"localhost"}, names, []string{"127.0.0.1"}), ",")
	err = runSelf(ctx, o, dir, slices.Concat([]string{"playbook", "-c", "local", "-l", limit}, r.Arguments, playbooks))
	if r.Purge {
		err = cmp.Or(err, os.RemoveAll(dir))
	}
	return err
}

// ownNames returns the names under which an inventory may know this machine, the fullest first.
func ownNames(ctx context.Context) []string {
	node, _ := os.Hostname()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	full := node
	if addresses, err := net.DefaultResolver.LookupHost(ctx, node); err == nil {
		aliases, _ := net.DefaultResolver.LookupAddr(ctx, addresses[0]) // without them the plain name serves
		for _, alias := range slices.Backward(aliases) {
			if alias = strings.TrimSuffix(alias, "."); strings.Contains(alias, ".") {
				full = alias
			}
		}
	}
	var names []string
	for _, name := range []string{full, strings.Split(full, ".")[0], node, strings.Split(node, ".")[0]} {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func checkOut(ctx context.Context, o *run.Operator, r *Request, dir string, names []string) (changed bool, err error) {
	args := value.DictOf("repo", r.URL, "dest", dir, "force", r.Clean)
	if r.Module == "git" {
		args.Update(value.DictOf("version", cmp.Or(r.Revision, "HEAD"), "accept_hostkey", r.AcceptHostKey,
			"verify_commit", r.VerifyCommit, "track_submodules", r.TrackSubmodules))
		if !r.Full {
			args.Set("depth", 1)
		}
	} else {
		args.Set("revision", cmp.Or(r.Revision, "HEAD"))
	}
	if key := r.Playbook.Connection.PrivateKeyFile; key != "" && r.Module == "git" {
		args.Set("key_file", key)
	}
	checkout := run.New(o, run.Request{
		Adhoc: &run.Adhoc{
			Pattern: "localhost", OneOf: append(slices.Clip(names), "localhost", "127.0.0.1"), Module: r.Module, Args: value.JSON(args, value.JSONStyle{}),
		},
		Inputs: r.checkoutInputs(), Connection: connection.Flags{Connection: "local"}, Login: run.LoginSources{None: true},
	})
	if err := checkout.Do(ctx); err != nil {
		return false, err
	}
	return len(checkout.Tally.Changed.List) > 0, nil
}

// checkoutInputs returns the inventories and variables for the checkout. A file that is not there yet is left out,
// since it may be in the repository.
func (r *Request) checkoutInputs() (p run.Inputs) {
	given, missing := r.Playbook.Inputs, func(path string) bool { return !userfile.Exists(userfile.Expand(path, os.LookupEnv)) }
	p.Inventories = slices.DeleteFunc(slices.Clone(given.Inventories), func(s string) bool { return !strings.Contains(s, ",") && missing(s) })
	p.ExtraVars = slices.DeleteFunc(slices.Clone(given.ExtraVars), func(s string) bool { return strings.HasPrefix(s, "@") && missing(s[1:]) })
	readsFiles := slices.ContainsFunc(p.Inventories, func(s string) bool { return !missing(s) }) ||
		slices.ContainsFunc(p.ExtraVars, func(s string) bool { return strings.HasPrefix(s, "@") })
	if readsFiles {
		p.Vault.Ask, p.Vault.Files = given.Vault.Ask, slices.DeleteFunc(slices.Clone(given.Vault.Files), missing)
		p.Vault.IDs = slices.DeleteFunc(slices.Clone(given.Vault.IDs), func(id string) bool {
			source := id[strings.Index(id, "@")+1:]
			return source != "prompt" && missing(source)
		})
	}
	if len(p.Inventories) == 0 {
		p.Inventories = []string{"localhost,"}
	}
	return p
}

// choosePlaybooks returns those that were named, or else the first of FQDN.yml, HOSTNAME.yml and local.yml.
func choosePlaybooks(dir string, given, names []string) (paths []string, err error) {
	for _, name := range given {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		paths = append(paths, name)
	}
	if paths != nil {
		return paths, nil
	}
	for _, name := range append(slices.Clip(names), "local") {
		path := filepath.Join(dir, name+".yml")
		if _, err := os.Stat(path); err == nil {
			return []string{path}, nil
		}
		paths = append(paths, path)
	}
	return nil, exit.Optionsf("Could not find a playbook to run. Tried: %s", strings.Join(paths, ", "))
}

// runSelf runs another command of muster as a process of its own, which reads the ansible.cfg of its own folder.
func runSelf(ctx context.Context, o *run.Operator, dir string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, append(args, fmt.Sprintf("--verbose=%d", o.Display.Verbosity))...)
	cmd.Args[0], cmd.Dir = "muster", dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Stdin, o.Stdout.File, o.Stderr.File
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Run()
	if ended, ok := errors.AsType[*exec.ExitError](err); ok && ended.ExitCode() > 0 {
		return exit.Code(ended.ExitCode())
	}
	return err
}
