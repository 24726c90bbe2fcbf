package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

// alias gives a flag further names, which the help does not show.
func alias(flags *pflag.FlagSet, name string, aliases ...string) {
	flag := flags.Lookup(name)
	for _, other := range aliases {
		flags.AddFlag(&pflag.Flag{Name: other, Value: flag.Value, NoOptDefVal: flag.NoOptDefVal, DefValue: flag.DefValue, Hidden: true})
	}
}

// optionalInt is a flag's number, which stays nil unless it is given.
type optionalInt struct{ number **int }

func (optionalInt) Type() string { return "int" }

func (o optionalInt) Set(text string) error {
	n, err := strconv.Atoi(text)
	*o.number = &n
	return err
}

func (o optionalInt) String() string {
	if *o.number == nil {
		return ""
	}
	return strconv.Itoa(**o.number)
}

// vaultFlags say where the passwords of vaults come from.
func vaultFlags(flags *pflag.FlagSet, v *run.VaultSources) {
	flags.StringArrayVar(&v.IDs, "vault-id", nil, "a vault password, as `LABEL@SOURCE`: a file, a script, or prompt")
	flags.StringArrayVar(&v.Files, "vault-password-file", nil, "a `file` or script that gives a vault password")
	flags.BoolVarP(&v.Ask, "ask-vault-password", "J", false, "ask for a vault password")
	alias(flags, "vault-password-file", "vault-pass-file")
	alias(flags, "ask-vault-password", "ask-vault-pass")
}

// inputFlags say what the hosts and their variables are.
func inputFlags(flags *pflag.FlagSet, p *run.Inputs) {
	vaultFlags(flags, &p.Vault)
	flags.StringArrayVarP(&p.Inventories, "inventory", "i", nil, "an inventory `source`: a file, a folder, a script, or hosts with commas")
	flags.VarP((*limitFlag)(&p.Limit), "limit", "l", "keep only the hosts that match a `pattern`")
	flags.StringArrayVarP(&p.ExtraVars, "extra-vars", "e", nil, "`variables` that override all others: key=value, YAML, or @file")
	flags.BoolVar(&p.FlushCache, "flush-cache", false, "forget the cached facts of every host first")
	alias(flags, "inventory", "inventory-file")
}

// limitFlag refuses an empty value, which a shell's unset variable leaves, and which would otherwise allow every host.
type limitFlag string

func (l *limitFlag) String() string { return string(*l) }
func (l *limitFlag) Type() string   { return "string" }

func (l *limitFlag) Set(pattern string) error {
	if *l = limitFlag(pattern); pattern == "" {
		return errors.New("the limit names no host; to select every host, give no limit, or 'all'")
	}
	return nil
}

// lockFlag is how long to wait for a host.
type lockFlag run.Lock

func (l *lockFlag) Type() string { return "wait" }

func (l *lockFlag) String() string {
	if !l.Wanted {
		return ""
	}
	return l.Wait.String()
}

func (l *lockFlag) Set(text string) (err error) {
	if text == "off" {
		*l = lockFlag{Off: true}
		return nil
	}
	if l.Wait, err = time.ParseDuration(text); err != nil || l.Wait < 0 {
		return errors.New("give a time such as 30s or 10m, or off")
	}
	l.Wanted = true
	return nil
}

// runFlags say how tasks are run.
func runFlags(flags *pflag.FlagSet, r *run.Request) {
	inputFlags(flags, &r.Inputs)
	flags.BoolVar(&r.List.Hosts, "list-hosts", false, "list the hosts that match, and run nothing")
	flags.BoolVarP(&r.Check, "check", "C", false, "change nothing, and say what would change")
	flags.BoolVarP(&r.Diff, "diff", "D", false, "show how files and attributes change")
	flags.BoolVar(&r.Live, "live", false, "show the output of commands while they run")
	flags.StringVar(&r.Warm, "warm", "", "keep the logins open for the next run, for this `time`, such as 10m")
	flags.Var((*lockFlag)(&r.Lock), "lock", "keep off each host that another muster run is on; --lock=10m first waits so long")
	flags.Lookup("lock").NoOptDefVal = "0s"
	flags.VarP(optionalInt{&r.Forks}, "forks", "f", "how many hosts to work on at once (default 5)")
	flags.StringArrayVarP(&r.ModulePaths, "module-path", "M", nil, "more `folders` of modules, with colons")

	c := &r.Connection
	flags.StringVarP(&c.Connection, "connection", "c", "", "the `kind` of connection (default ssh)")
	flags.StringVarP(&c.User, "user", "u", "", "the `account` to log in as")
	flags.IntVarP(&c.Timeout, "timeout", "T", 0, "how many `seconds` a connection may take to open")
	flags.StringVar(&c.PrivateKeyFile, "private-key", "", "the `file` of the key to log in with")
	flags.StringVar(&c.SSHCommonArgs, "ssh-common-args", "", "more `arguments` for ssh")
	flags.StringVar(&c.SSHExtraArgs, "ssh-extra-args", "", "still more `arguments` for ssh")
	flags.BoolVarP(&r.Login.Ask, "ask-pass", "k", false, "ask for the password to log in with")
	flags.StringVar(&r.Login.File, "connection-password-file", "", "a `file` or script that gives that password")
	for _, program := range []string{"scp", "sftp"} {
		flags.String(program+"-extra-args", "", "accepted, and not needed: muster does not run "+program)
	}
	flags.BoolVarP(&c.Become, "become", "b", false, "run tasks as another user")
	flags.StringVar(&c.BecomeMethod, "become-method", "", "the `way` to do so: sudo (the default), su or doas")
	flags.StringVar(&c.BecomeUser, "become-user", "", "that `user` (default root)")
	flags.BoolVarP(&r.Login.AskBecome, "ask-become-pass", "K", false, "ask for the password that this needs")
	flags.StringVar(&r.Login.BecomeFile, "become-password-file", "", "a `file` or script that gives that password")
	alias(flags, "private-key", "key-file")
	alias(flags, "connection-password-file", "conn-pass-file")
	alias(flags, "become-password-file", "become-pass-file")
}

// checkChoice refuses a flag's value that is not among the choices. The empty value stands for the default.
func checkChoice(flag, given string, choices []string) error {
	if given == "" || slices.Contains(choices, given) {
		return nil
	}
	return exit.Usagef("argument %s: invalid choice: '%s' (choose from %s)", flag, given, strings.Join(choices, ", "))
}
