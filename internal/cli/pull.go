package cli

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

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

type pullFlags struct {
	url, checkout, dir, module                string
	sleep                                     int
	onlyIfChanged, force, purge, full, clean  bool
	acceptHostKey, verifyCommit, trackSubmods bool
	// passed are the flags that belong to the playbook command.
	passed   []*pflag.Flag
	playbook playbookFlags
}

func pullCommand(a *app) *cobra.Command {
	var f pullFlags
	cmd := &cobra.Command{
		Use: "pull -U URL [PLAYBOOK...]", Short: "Fetch a repository, and run its playbook on this machine",
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, playbooks []string) error { return a.pull(cmd.Context(), &f, playbooks) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.url, "url", "U", "", "the repository's `URL`")
	flags.StringVarP(&f.checkout, "checkout", "C", "", "the branch, tag or `commit`")
	flags.StringVarP(&f.dir, "directory", "d", "", "the `folder` of the checkout (default ~/.ansible/pull/HOSTNAME)")
	flags.StringVarP(&f.module, "module-name", "m", "git", "the `module` that checks it out: git or subversion")
	flags.IntVarP(&f.sleep, "sleep", "s", 0, "first wait for a random time, of up to so many `seconds`")
	flags.BoolVarP(&f.onlyIfChanged, "only-if-changed", "o", false, "run only if the repository has changed")
	flags.BoolVarP(&f.force, "force", "f", false, "run even if it could not be updated")
	flags.BoolVar(&f.purge, "purge", false, "remove the checkout afterwards")
	flags.BoolVar(&f.full, "full", false, "fetch its whole history")
	flags.BoolVar(&f.clean, "clean", false, "discard changes to its files")
	flags.BoolVar(&f.acceptHostKey, "accept-host-key", false, "accept the server's SSH key if it is not known")
	flags.BoolVar(&f.verifyCommit, "verify-commit", false, "check the commit's GPG signature")
	flags.BoolVar(&f.trackSubmods, "track-subs", false, "move submodules to the tips of their branches")
	playbook := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.playbook.register(playbook)
	playbook.VisitAll(func(flag *pflag.Flag) {
		if flags.ShorthandLookup(flag.Shorthand) != nil {
			flag.Shorthand = ""
		}
		if flags.AddFlag(flag); !flag.Hidden {
			f.passed = append(f.passed, flag)
		}
	})
	return cmd
}

func (a *app) pull(ctx context.Context, f *pullFlags, playbooks []string) error {
	if f.url == "" {
		return optionsErrorf("URL for repository not specified, use -h for help")
	}
	if f.module != "git" && f.module != "subversion" {
		return optionsErrorf("Unsupported repo module %s, choices are git,subversion", f.module)
	}
	names := ownNames(ctx)
	dir, err := filepath.Abs(userfile.Expand(cmp.Or(f.dir, filepath.Join(config.Home.In(a.cfg), "pull", names[0])), os.LookupEnv))
	if err != nil {
		return err
	}
	a.display.Print("", "Starting Ansible Pull at "+time.Now().Format(time.DateTime))
	if f.sleep > 0 {
		seconds := rand.IntN(f.sleep + 1)
		a.display.Print("", fmt.Sprintf("Sleeping for %d seconds...", seconds))
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	switch changed, err := a.checkOut(ctx, f, dir, names); {
	case err != nil && (!f.force || f.verifyCommit || ctx.Err() != nil):
		return err
	case err != nil:
		_ = a.conclude(err) // which shows it
		a.warn(diag.Warning{Msg: "Unable to update repository. Continuing with (forced) run of playbook."})
	case f.onlyIfChanged && !changed:
		a.display.Print("", "Repository has not changed, quitting.")
		return nil
	}
	if playbooks, err = choosePlaybooks(dir, playbooks, names); err != nil {
		return err
	}
	limit := strings.Join(slices.Concat([]string{"localhost"}, names, []string{"127.0.0.1"}), ",")
	err = a.runSelf(ctx, dir, slices.Concat([]string{"playbook", "-c", "local", "-l", limit}, f.playbookArgs(), playbooks))
	if f.purge {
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

func (a *app) checkOut(ctx context.Context, f *pullFlags, dir string, names []string) (changed bool, err error) {
	args := value.DictOf("repo", f.url, "dest", dir, "force", f.clean)
	if f.module == "git" {
		args.Update(value.DictOf("version", cmp.Or(f.checkout, "HEAD"), "accept_hostkey", f.acceptHostKey,
			"verify_commit", f.verifyCommit, "track_submodules", f.trackSubmods))
		if !f.full {
			args.Set("depth", 1)
		}
	} else {
		args.Set("revision", cmp.Or(f.checkout, "HEAD"))
	}
	if key := f.playbook.connection.PrivateKeyFile; key != "" && f.module == "git" {
		args.Set("key_file", key)
	}
	checkout := &adhocFlags{module: f.module, args: value.JSON(args, value.JSONStyle{}), oneOf: append(slices.Clip(names), "localhost", "127.0.0.1")}
	checkout.projectFlags, checkout.connection.Connection, checkout.hasPasswords = f.checkoutProject(), "local", true
	defer a.release()
	if err := a.adhoc(ctx, checkout, "localhost"); err != nil {
		return false, err
	}
	return len(a.pass.tally.Changed.List) > 0, nil
}

// checkoutProject returns the inventories and variables for the checkout. A file that is not there yet is left out,
// since it may be in the repository.
func (f *pullFlags) checkoutProject() (p projectFlags) {
	given, missing := f.playbook.projectFlags, func(path string) bool { return !userfile.Exists(userfile.Expand(path, os.LookupEnv)) }
	p.inventories = slices.DeleteFunc(slices.Clone(given.inventories), func(s string) bool { return !strings.Contains(s, ",") && missing(s) })
	p.extraVars = slices.DeleteFunc(slices.Clone(given.extraVars), func(s string) bool { return strings.HasPrefix(s, "@") && missing(s[1:]) })
	readsFiles := slices.ContainsFunc(p.inventories, func(s string) bool { return !missing(s) }) ||
		slices.ContainsFunc(p.extraVars, func(s string) bool { return strings.HasPrefix(s, "@") })
	if readsFiles {
		p.ask, p.passwordFiles = given.ask, slices.DeleteFunc(slices.Clone(given.passwordFiles), missing)
		p.ids = slices.DeleteFunc(slices.Clone(given.ids), func(id string) bool {
			source := id[strings.Index(id, "@")+1:]
			return source != "prompt" && missing(source)
		})
	}
	if len(p.inventories) == 0 {
		p.inventories = []string{"localhost,"}
	}
	return p
}

// playbookArgs spells out again the flags that were given for the playbook.
func (f *pullFlags) playbookArgs() (args []string) {
	for _, flag := range f.passed {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		} else if values[0] == flag.DefValue {
			continue
		}
		for _, text := range values {
			args = append(args, "--"+flag.Name+"="+text)
		}
	}
	return args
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
	return nil, optionsErrorf("Could not find a playbook to run. Tried: %s", strings.Join(paths, ", "))
}

// runSelf runs another command of muster as a process of its own, which reads the ansible.cfg of its own folder.
func (a *app) runSelf(ctx context.Context, dir string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, append(args, fmt.Sprintf("--verbose=%d", a.verbosity))...)
	cmd.Args[0], cmd.Dir = "muster", dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.stdin, a.stdout.file, a.stderr.file
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exitCode(exit.ExitCode())
	}
	return err
}
