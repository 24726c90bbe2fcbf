package connection

import (
	"cmp"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection/sshagent"
	"github.com/muster/muster/internal/project/config"
)

// Flags is what the command line says. A zero field was not given.
type Flags struct {
	Connection, User, PrivateKeyFile string
	SSHCommonArgs, SSHExtraArgs      string
	Timeout                          int // seconds
	Become                           bool
	BecomeMethod, BecomeUser         string
	// Password and BecomePassword were typed, or read from files.
	Password, BecomePassword string
	// Agent, if the run has one, takes the keys that are given in variables.
	Agent *sshagent.Agent
}

// Keywords is what a task says or inherits, evaluated. A zero field was not given.
type Keywords struct {
	Connection, RemoteUser                           string
	Port                                             int
	Become                                           *bool
	BecomeUser, BecomeMethod, BecomeFlags, BecomeExe string
}

// Resolver works out settings. Variables beat keywords, which beat the command line, the environment and ansible.cfg,
// in that order.
type Resolver struct {
	// Plugins, if set, supplies what is not native.
	Plugins Plugins

	flags                Flags
	general              general
	connections, methods map[string]*options
	localUser            func() string
}

// NewResolver reads the configuration, once for the run.
func NewResolver(cfg *config.Config, flags Flags) *Resolver {
	return &Resolver{nil, flags, generalOptions(cfg), connectionOptions(cfg), becomeOptions(cfg), sync.OnceValue(func() string {
		if u, err := user.Current(); err == nil {
			return u.Username
		}
		return ""
	})}
}

// nativeConnection returns the kind of connection that a plugin's name stands for, or refuses it.
func nativeConnection(name string) (string, error) {
	switch short := withoutBuiltin(name); short {
	case SSH, Local, Docker, Podman, Chroot:
		return short, nil
	case "smart":
		return SSH, nil
	case "community.docker.docker", "community.general.docker", "containers.podman.podman", "community.general.chroot":
		return short[strings.LastIndexByte(short, '.')+1:], nil
	}
	return "", unsupported("connection", name, SSH, Local, Docker, Podman, Chroot)
}

// nativeBecomeMethod returns the method that a plugin's name stands for, or refuses it.
func nativeBecomeMethod(name string) (string, error) {
	switch short := withoutBuiltin(name); short {
	case "sudo", "su", "doas":
		return short, nil
	case "community.general.doas":
		return "doas", nil
	}
	return "", unsupported("become", name, "sudo", "su", "doas")
}

func withoutBuiltin(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

func unsupported(kind, name string, known ...string) error {
	return diag.Errorf(diag.Variables, diag.Pos{}, "the %s plugin '%s' was not found", kind, name).
		WithHint(cmp.Or(diag.DidYouMean(name, known), "Check the spelling, and that its collection or plugin folder is installed."))
}

// Resolve returns the settings of one task on the host with an inventory name.
func (r *Resolver) Resolve(host string, vars config.Vars, keywords Keywords) (Settings, error) {
	in := &optionReader{vars: vars}
	kind, _, err := r.plugin("connection", in.text(r.general.connection, keywords.Connection, r.flags.Connection), nativeConnection)
	if err != nil {
		return Settings{}, cmp.Or(in.err, err)
	}
	s := Settings{Endpoint: r.endpoint(in, kind, host, keywords), AsyncDir: in.text(r.general.asyncDir), Agent: r.flags.Agent}
	wanted := ""
	if keywords.Become != nil || r.flags.Become {
		wanted = strconv.FormatBool(keywords.Become == nil || *keywords.Become)
	}
	if in.truth(r.general.become, wanted) {
		s.Become = r.become(in, s.Endpoint, keywords)
	}
	r.chooseWay(in, host, &s)
	return s, in.err
}

func (r *Resolver) endpoint(in *optionReader, kind, host string, keywords Keywords) Endpoint {
	o := r.connections[kind]
	if o == nil {
		return r.pluginEndpoint(in, kind, host, keywords)
	}
	e := Endpoint{
		Connection:     kind,
		Host:           cmp.Or(in.text(o.host), host),
		Program:        in.text(o.program),
		Args:           in.line(o.args),
		Timeout:        time.Duration(cmp.Or(in.number(o.timeout, r.flags.Timeout), 10)) * time.Second,
		Shell:          cmp.Or(in.text(r.general.shell), "/bin/sh"),
		TempDir:        in.text(r.general.tempDir),
		SystemTempDirs: in.list(r.general.systemTempDirs),
	}
	if kind == Local {
		return e
	}
	e.CacheDir = in.text(r.general.cacheDir)
	in.checkName("host", e.Host, kind == Chroot)
	if kind == Chroot {
		return e
	}
	e.User = in.text(o.user, keywords.RemoteUser, r.flags.User)
	in.checkName("user", e.User, true)
	if kind != SSH {
		e.WorkingDir, e.Env, e.Privileged = in.text(o.dir), in.pairs(o.env), in.truth(o.privileged, "")
		return e
	}
	e.Port = in.number(o.port, keywords.Port)
	e.Password, e.PasswordPrompt = in.text(o.password, r.flags.Password), cmp.Or(in.text(o.prompt), "assword")
	e.CommonArgs, e.ExtraArgs = in.line(o.commonArgs, r.flags.SSHCommonArgs), in.line(o.extraArgs, r.flags.SSHExtraArgs)
	e.KeyFile, e.PKCS11Provider = in.text(o.keyFile, r.flags.PrivateKeyFile), in.text(o.pkcs11)
	e.AcceptAnyHostKey = !in.truth(o.checkHostKey, "")
	e.Retries, e.Verbosity = in.number(o.retries, 0), in.number(o.verbosity, 0)
	if in.text(o.mechanism) == "disable" {
		e.Password = ""
	}
	if key := in.text(o.key); key != "" {
		e.KeyFile, e.KeyInAgent = r.offerKey(in, key, in.text(o.passphrase)), true
	}
	return e
}

// NoAgent returns the error of a key in a variable that nothing can hold.
func NoAgent() error {
	return diag.Errorf(diag.Variables, diag.Pos{}, "ansible_private_key needs an agent to hold it, and SSH_AGENT is none").
		WithHint("Set ANSIBLE_SSH_AGENT=auto, or ssh_agent = auto under [connection] in ansible.cfg.")
}

func (r *Resolver) offerKey(in *optionReader, key, passphrase string) (file string) {
	if r.flags.Agent == nil {
		in.fail(NoAgent())
		return ""
	}
	file, err := r.flags.Agent.Offer(key, passphrase)
	if err != nil {
		in.failf("ansible_private_key cannot be used: %w", err)
	}
	return file
}

func (r *Resolver) become(in *optionReader, e Endpoint, keywords Keywords) Become {
	method, native, err := r.plugin("become", in.text(r.general.method, keywords.BecomeMethod, r.flags.BecomeMethod), nativeBecomeMethod)
	if err != nil {
		in.fail(err)
		return Become{}
	} else if !native {
		return r.pluginBecome(in, method, keywords)
	}
	o := r.methods[method]
	b := Become{
		Method: method, User: cmp.Or(in.text(o.user, keywords.BecomeUser, r.flags.BecomeUser), "root"),
		Password: in.text(o.password, r.flags.BecomePassword), Dir: in.text(o.dir),
		Program: cmp.Or(strings.TrimSpace(in.line(o.program, keywords.BecomeExe)), method), Flags: in.line(o.args, keywords.BecomeFlags),
	}
	in.checkName("become user", b.User, true)
	if r.staysSameUser(in, e, b.User) {
		return Become{}
	}
	return b
}

// staysSameUser reports whether there is no need to become a user.
func (r *Resolver) staysSameUser(in *optionReader, e Endpoint, user string) bool {
	login := e.User
	if e.Connection == Local {
		login = r.localUser()
	}
	return user == login && !in.truth(r.general.sameUser, "")
}
