package connection

import (
	"slices"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

// An option is one setting of a plugin, made ready to be read for every task.
type option struct {
	// vars are the variables that set it, the strongest first.
	vars []string
	// fallback is what the environment, ansible.cfg or the default gives.
	fallback string
}

// name is what a message calls the option.
func (o option) name() string {
	if len(o.vars) == 0 {
		return "a connection setting"
	}
	return o.vars[len(o.vars)-1]
}

// optionOf reads a setting, with more variables than its table row lists.
func optionOf[T any](cfg *config.Config, key config.Key[T], vars ...string) option {
	o := option{vars: slices.Concat(key.Variables(cfg), vars)}
	// The name of a host is handed to Resolve, since it is another's where the task is delegated.
	o.vars = slices.DeleteFunc(o.vars, func(name string) bool { return name == "inventory_hostname" })
	if v := key.Of(cfg).Data(); v != nil {
		o.fallback = value.Str(v)
	}
	return o
}

// ifSet is [optionOf] for a setting whose default serves machinery that muster does not have.
func ifSet(cfg *config.Config, key config.Key[string]) option {
	o := optionOf(cfg, key)
	if !key.IsSet(cfg) {
		o.fallback = ""
	}
	return o
}

// listIfSet is [ifSet] for a list, which is to be read with [optionReader.list].
func listIfSet(cfg *config.Config, key config.Key[[]string]) option {
	o := option{vars: key.Variables(cfg)}
	if key.IsSet(cfg) {
		o.fallback = shell.Join(key.In(cfg))
	}
	return o
}

// options holds those of one kind of connection or one become method. What it lacks reads as empty.
type options struct {
	host, port, user, password, program, args, commonArgs, extraArgs, timeout option
	prompt, keyFile, key, pkcs11, checkHostKey, retries, verbosity            option
	passphrase, mechanism, dir, env, privileged                               option
}

func connectionOptions(cfg *config.Config) map[string]*options {
	text := func(key config.Key[string]) option { return optionOf(cfg, key) }
	return map[string]*options{
		SSH: {
			host: text(config.SSHHost), port: optionOf(cfg, config.SSHPort), user: text(config.SSHRemoteUser),
			password: text(config.SSHPassword), prompt: text(config.SSHSshpassPrompt),
			program: text(config.SSHExecutable), args: ifSet(cfg, config.SSHArgs),
			commonArgs: text(config.SSHCommonArgs), extraArgs: text(config.SSHExtraArgs),
			keyFile: text(config.SSHPrivateKeyFile), pkcs11: text(config.SSHPKCS11Provider),
			key: text(config.SSHPrivateKey), passphrase: text(config.SSHPrivateKeyPassphrase), mechanism: text(config.SSHPasswordMechanism),
			timeout: optionOf(cfg, config.SSHTimeout, "ansible_timeout"), retries: optionOf(cfg, config.SSHReconnectionRetries),
			checkHostKey: optionOf(cfg, config.SSHHostKeyChecking), verbosity: optionOf(cfg, config.SSHVerbosity),
		},
		Local: {host: option{vars: []string{"ansible_host"}}, timeout: optionOf(cfg, config.LocalSuccessTimeout)},
		Docker: {
			host: text(config.DockerRemoteAddr), user: text(config.DockerRemoteUser),
			program: option{fallback: "docker"}, args: text(config.DockerExtraArgs),
			timeout: optionOf(cfg, config.DockerContainerTimeout), dir: text(config.DockerWorkingDir),
			env: optionOf(cfg, config.DockerExtraEnv), privileged: optionOf(cfg, config.DockerPrivileged),
		},
		Podman: {
			host: text(config.PodmanRemoteAddr), user: text(config.PodmanRemoteUser),
			program: text(config.PodmanExecutable), args: text(config.PodmanExtraArgs),
			timeout: optionOf(cfg, config.PodmanContainerTimeout), dir: text(config.PodmanWorkingDirectory),
			env: optionOf(cfg, config.PodmanExtraEnvVars),
		},
		Chroot: {host: text(config.ChrootRemoteAddr), program: text(config.ChrootExe), timeout: optionOf(cfg, config.Timeout)},
	}
}

func becomeOptions(cfg *config.Config) map[string]*options {
	text := func(key config.Key[string]) option { return optionOf(cfg, key) }
	return map[string]*options{
		"sudo": {
			user: text(config.SudoUser), password: text(config.SudoPass),
			program: text(config.SudoExe), args: text(config.SudoFlags), dir: text(config.SudoChdir),
		},
		"su":   {user: text(config.SuUser), password: text(config.SuPass), program: text(config.SuExe), args: text(config.SuFlags)},
		"doas": {user: text(config.DoasUser), password: text(config.DoasPass), program: text(config.DoasExe), args: text(config.DoasFlags)},
	}
}

// general holds the options that belong to no one plugin.
type general struct {
	connection, become, method, sameUser, shell, shellType, tempDir, asyncDir, cacheDir, slowWay option
	systemTempDirs                                                                               option
}

func generalOptions(cfg *config.Config) general {
	return general{
		connection:     optionOf(cfg, config.Transport, "ansible_connection"),
		become:         optionOf(cfg, config.Become, "ansible_become"),
		method:         optionOf(cfg, config.BecomeMethod, "ansible_become_method"),
		sameUser:       optionOf(cfg, config.BecomeAllowSameUser),
		shell:          optionOf(cfg, config.Executable, "ansible_shell_executable"),
		shellType:      option{vars: []string{"ansible_shell_type"}, fallback: "sh"},
		tempDir:        ifSet(cfg, config.ShellRemoteTmp),
		asyncDir:       optionOf(cfg, config.ShellAsyncDir),
		cacheDir:       optionOf(cfg, config.HelperCache),
		slowWay:        optionOf(cfg, config.SlowWay),
		systemTempDirs: listIfSet(cfg, config.ShellSystemTmpdirs),
	}
}
