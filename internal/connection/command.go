package connection

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// verbose has ssh say how far it came, which a lower level hides.
const verbose = "LogLevel=VERBOSE"

// words splits arguments that [Resolver.Resolve] has checked.
func words(line string) []string {
	split, _ := shell.Split(line)
	return split
}

// argv returns the command that has a shell on the host run a line. The settings are for ssh.
func (e Endpoint) argv(line string, settings ...string) []string {
	if e.Carrier.Argv != "" { // it starts a shell, which is all that a login asks
		return words(e.Carrier.Argv)
	}
	var argv []string
	switch e.Connection {
	case SSH:
		return append(e.ssh(settings...), "-T", e.Host, line)
	case Docker, Podman:
		argv = e.containerExec()
	case Chroot:
		argv = []string{e.Program, e.Host}
	}
	return append(argv, e.Shell, "-c", line)
}

// ssh returns ssh with its options. Of two values for one option ssh takes the first, so the order is Ansible's,
// after the settings that muster depends on.
func (e Endpoint) ssh(overrides ...string) []string {
	argv := []string{e.Program}
	option := func(wanted bool, settings ...string) {
		for _, setting := range settings {
			if wanted {
				argv = append(argv, "-o", setting)
			}
		}
	}
	option(true, overrides...)
	argv = append(argv, words(e.Args)...)
	if e.Verbosity > 0 {
		argv = append(argv, "-"+strings.Repeat("v", min(e.Verbosity, 3)))
	}
	option(e.PKCS11Provider != "", "PreferredAuthentications=publickey", "PKCS11Provider="+e.PKCS11Provider)
	option(e.AcceptAnyHostKey, "StrictHostKeyChecking=no")
	option(e.Port != 0, "Port="+strconv.Itoa(e.Port))
	option(e.KeyFile != "", `IdentityFile="`+e.KeyFile+`"`)
	option(e.KeyInAgent, "IdentitiesOnly=yes", "IdentityAgent=SSH_AUTH_SOCK")
	option(e.Password == "", "KbdInteractiveAuthentication=no", "PasswordAuthentication=no",
		"PreferredAuthentications=gssapi-with-mic,gssapi-keyex,hostbased,publickey")
	option(e.Password != "", "NumberOfPasswordPrompts=1")
	option(e.User != "", `User="`+e.User+`"`)
	option(true, fmt.Sprintf("ConnectTimeout=%.0f", e.Timeout.Seconds()))
	argv = slices.Concat(argv, words(e.CommonArgs), words(e.ExtraArgs))
	if slices.Contains(overrides, verbose) { // -q beats any setting
		argv = slices.DeleteFunc(argv, func(word string) bool { return word == "-q" })
	}
	return argv
}

func (e Endpoint) containerExec() []string {
	argv := slices.Concat([]string{e.Program}, words(e.Args), []string{"exec", "-i"})
	if e.User != "" {
		argv = append(argv, "--user", e.User)
	}
	if e.WorkingDir != "" {
		argv = append(argv, "--workdir", e.WorkingDir)
	}
	if e.Privileged {
		argv = append(argv, "--privileged")
	}
	for _, pair := range words(e.Env) {
		argv = append(argv, "--env", pair)
	}
	return append(argv, e.Host)
}

// folders lists where the helper may be put, as words of shell. It loses its name there at once.
func (e Endpoint) folders() []string {
	usual := []string{`"$TMPDIR"`, "/tmp", "/var/tmp", "/dev/shm", `"$HOME"`, `"$XDG_RUNTIME_DIR"`, "/run"}
	if e.SystemTempDirs != "" {
		var system []string
		for _, dir := range words(e.SystemTempDirs) {
			system = append(system, folderWord(dir))
		}
		usual = slices.Replace(usual, 1, 3, system...)
	}
	if e.TempDir == "" {
		return usual
	}
	return append([]string{folderWord(e.TempDir)}, usual...)
}

// cache says where the host keeps the helper that has a hash.
func (e Endpoint) cache(sum string) wire.Cache {
	if e.CacheDir == "" {
		return wire.Cache{}
	}
	return wire.Cache{Dir: folderWord(e.CacheDir), Sum: sum}
}

// folderWord turns a folder into a word of shell. Variables and ~ are the host's to expand, and all else is text.
func folderWord(dir string) string {
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		dir = "${HOME}" + dir[1:]
	}
	return os.Expand("'"+strings.ReplaceAll(dir, "'", `'\''`)+"'", func(name string) string {
		if strings.Trim(strings.ToUpper(name), "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
			return ""
		}
		return `'"${` + name + `}"'`
	})
}

// command returns what runs a line of shell as the other user, and how to talk to it. sudo -i passes the line through
// a second shell without quoting dollars, which is why the stub is not in it but follows on the input.
func (b Become) command(sh, line string) ([]string, wire.Escalation) {
	if b.Line != "" { // it starts a shell, which is all that a helper asks
		return []string{sh, "-c", b.Line}, wire.Escalation{Method: b.Method, Password: b.Password, Success: b.Success, Prompt: b.Prompt}
	}
	id := strings.ToLower(rand.Text())
	talk := wire.Escalation{Method: b.Method, Password: b.Password, Success: "BECOME-SUCCESS-" + id}
	inner := []string{sh, "-c", "echo " + talk.Success + " ; " + line}
	argv, flags := words(b.Program), words(b.Flags)
	switch b.Method {
	case "su":
		inner[2] = launch.ReclaimInput + inner[2]
		return slices.Concat(argv, flags, []string{b.User, "-c", shell.Join(inner)}), talk
	case "doas":
		if b.Password == "" && !slices.Contains(flags, "-n") {
			flags = append(flags, "-n")
		}
		return slices.Concat(argv, flags, []string{"-u", cmp.Or(b.User, "root")}, inner), talk
	}
	talk.Prompt = "[sudo via muster, key=" + id + "] password:"
	if b.Password != "" {
		flags = interactive(flags)
	}
	if b.Dir != "" {
		// sudo's own --chdir needs a right that sudoers does not give by default.
		argv = slices.Concat([]string{sh, "-c", `cd -- "$0" && exec "$@"`, b.Dir}, argv)
	}
	return slices.Concat(argv, flags, []string{"-p", talk.Prompt, "-u", b.User}, inner), talk
}

// interactive removes sudo's flag that forbids it to ask.
func interactive(flags []string) (kept []string) {
	for _, flag := range flags {
		if strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") {
			flag = strings.Replace(flag, "n", "", 1)
		}
		if flag != "-" && flag != "--non-interactive" {
			kept = append(kept, flag)
		}
	}
	return kept
}
