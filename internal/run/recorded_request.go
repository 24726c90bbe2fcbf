package run

import (
	"cmp"
	"encoding/json"
	"os"
	"os/user"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/secret/mask"
)

// keptOptions are the flags that the record has no field for, under their names.
type keptOptions struct {
	StartAt       string   `json:"start-at-task,omitempty"`
	Step          bool     `json:"step,omitempty"`
	ForceHandlers bool     `json:"force-handlers,omitempty"`
	Diff          bool     `json:"diff,omitempty"`
	Live          bool     `json:"live,omitempty"`
	FlushCache    bool     `json:"flush-cache,omitempty"`
	Forks         *int     `json:"forks,omitempty"`
	ModulePaths   []string `json:"module-path,omitempty"`
	FailOn        []string `json:"fail-on,omitempty"`
	Lock          string   `json:"lock,omitempty"`
	LockImplied   bool     `json:"lock_implied,omitempty"`
	Undoable      bool     `json:"undoable,omitempty"`
	UndoOnFailure bool     `json:"undo-on-failure,omitempty"`
	ConfirmWithin string   `json:"confirm-within,omitempty"`

	Connection    string `json:"connection,omitempty"`
	User          string `json:"user,omitempty"`
	Timeout       int    `json:"timeout,omitempty"`
	PrivateKey    string `json:"private-key,omitempty"`
	SSHCommonArgs string `json:"ssh-common-args,omitempty"`
	SSHExtraArgs  string `json:"ssh-extra-args,omitempty"`
	Become        bool   `json:"become,omitempty"`
	BecomeMethod  string `json:"become-method,omitempty"`
	BecomeUser    string `json:"become-user,omitempty"`

	VaultIDs           []string `json:"vault-id,omitempty"`
	VaultFiles         []string `json:"vault-password-file,omitempty"`
	AskVault           bool     `json:"ask-vault-password,omitempty"`
	AskPass            bool     `json:"ask-pass,omitempty"`
	AskBecomePass      bool     `json:"ask-become-pass,omitempty"`
	PasswordFile       string   `json:"connection-password-file,omitempty"`
	BecomePasswordFile string   `json:"become-password-file,omitempty"`
}

func optionsOf(r *Request) keptOptions {
	c := r.Connection
	k := keptOptions{
		StartAt: r.StartAt, Step: r.Step, ForceHandlers: r.ForceHandlers, Diff: r.Diff, Live: r.Live, FlushCache: r.FlushCache, Forks: r.Forks,
		ModulePaths: r.ModulePaths, FailOn: r.FailOn, Undoable: r.Undoable && r.Undoes == nil, UndoOnFailure: r.UndoOnFailure,
		Connection: c.Connection, User: c.User, Timeout: c.Timeout, PrivateKey: c.PrivateKeyFile, SSHCommonArgs: c.SSHCommonArgs,
		SSHExtraArgs: c.SSHExtraArgs, Become: c.Become, BecomeMethod: c.BecomeMethod, BecomeUser: c.BecomeUser,
		VaultIDs: r.Vault.IDs, VaultFiles: r.Vault.Files, AskVault: r.Vault.Ask,
		AskPass: r.Login.Ask, AskBecomePass: r.Login.AskBecome, PasswordFile: r.Login.File, BecomePasswordFile: r.Login.BecomeFile,
	}
	if r.Lock.Wanted {
		k.Lock, k.LockImplied = r.Lock.Wait.String(), r.Lock.Implied
	}
	if r.ConfirmWithin > 0 {
		k.ConfirmWithin = r.ConfirmWithin.String()
	}
	return k
}

// request is the inverse of [optionsOf].
func (k keptOptions) request() Request {
	wait, err := time.ParseDuration(k.Lock)
	confirm, _ := time.ParseDuration(k.ConfirmWithin) // it is empty for none
	return Request{
		Undoing: Undoing{Undoable: k.Undoable, UndoOnFailure: k.UndoOnFailure, ConfirmWithin: confirm},
		StartAt: k.StartAt, Step: k.Step, ForceHandlers: k.ForceHandlers, Diff: k.Diff, Live: k.Live, Forks: k.Forks,
		ModulePaths: k.ModulePaths, FailOn: k.FailOn, Lock: Lock{Wanted: err == nil, Wait: wait, Implied: k.LockImplied},
		Connection: connection.Flags{
			Connection: k.Connection, User: k.User, Timeout: k.Timeout, PrivateKeyFile: k.PrivateKey, SSHCommonArgs: k.SSHCommonArgs,
			SSHExtraArgs: k.SSHExtraArgs, Become: k.Become, BecomeMethod: k.BecomeMethod, BecomeUser: k.BecomeUser,
		},
		Inputs: Inputs{FlushCache: k.FlushCache, Vault: VaultSources{IDs: k.VaultIDs, Files: k.VaultFiles, Ask: k.AskVault}},
		Login:  LoginSources{Ask: k.AskPass, AskBecome: k.AskBecomePass, File: k.PasswordFile, BecomeFile: k.BecomePasswordFile},
	}
}

// describe fills in the request for the record, but for what [recording.conceal] does.
func (c *recording) describe(o *Operator, r *Request) {
	kept := record.Request{
		Command: "playbook", Playbooks: r.Playbooks, Inventories: r.sources(o.Config), Limit: r.Limit, Tags: r.Tags, SkipTags: r.SkipTags, Check: r.Check,
		Origin: o.origin(),
	}
	switch {
	case r.Adhoc != nil:
		kept.Command, kept.Module, kept.Pattern, c.arguments = "adhoc", r.Adhoc.Module, r.Adhoc.Pattern, r.Adhoc.Args
	case r.Reviewed != nil:
		kept.Command, kept.Limit = "service", r.Reviewed.Limit
		kept.Sanction = r.Reviewed.Sanction
	case r.Undoes != nil:
		kept.Command, kept.Undoes = "undo", r.Undoes.ID
	case r.Resumes != nil: // its own limit only says which of that run's hosts to take this time
		kept.Resumes, kept.Limit = r.Resumes.ID, r.Resumes.Request.Limit
	}
	if kept.Undoable, kept.Planned = r.undoable(), r.planned; kept.Undoable {
		kept.UndoDir = r.undoDir(o.Config)
	}
	kept.Dir, _ = os.Getwd() // the settings could not have been read without it
	c.start.Request, c.options, c.concealed = kept, optionsOf(r), -1
	c.variables.withholdAll = !config.RecordVariables.In(o.Config) || config.NoLog.In(o.Config)
	c.variables.unread = len(r.ExtraVars) > 0 || r.Variables.Len() > 0
}

func (o *Operator) origin() record.Origin {
	machine, _ := os.Hostname()
	return record.Origin{User: userName(), Machine: machine, Config: o.Config.File, Environment: settingsInEnvironment(), Interactive: o.Interactive()}
}

// userName names this account and, under sudo, the one behind it.
func userName() string {
	name := cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	if behind := os.Getenv("SUDO_USER"); behind != "" && behind != name {
		return behind + " as " + name
	}
	return name
}

func settingsInEnvironment() (names []string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "ANSIBLE_") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// noteCommit reports whether git has named a commit since the last call.
func (c *recording) noteCommit(wait time.Duration) bool {
	found, answered := await(c.commit, wait)
	if answered {
		c.commit, c.start.Request.Commit, c.start.Request.Dirty = nil, found.id, found.dirty
	}
	return found.id != ""
}

// conceal fills in the parts of the request that may hold secrets, without those that are known by now. It reports
// whether that has changed them.
func (c *recording) conceal() bool {
	known := c.secrets.Count() + c.variables.hiddenCount()
	if known == c.concealed {
		return false
	}
	c.concealed = known
	masker, options, before := c.secrets.Masker(false), c.options, c.start.Request
	hide := func(text string) string { return hideAssignments(masker.Text(text), sshSecret) }
	options.SSHCommonArgs, options.SSHExtraArgs = hide(options.SSHCommonArgs), hide(options.SSHExtraArgs)
	r := &c.start.Request
	r.Options, _ = json.Marshal(options) // it holds only text and numbers
	if r.Variables, r.Args = c.variables.kept(masker), hideAssignments(masker.Text(c.arguments), secretAssignment); c.variables.withholdAll && r.Args != "" {
		r.Args = mask.Mark
	}
	return !reflect.DeepEqual(before, *r)
}
