// Package connection takes calls to hosts. It works out a task's connection settings, keeps one stream for each
// distinct set of them, and starts helpers at its far end as they are needed.
package connection

import (
	"time"

	"github.com/muster/muster/internal/connection/sshagent"
)

// The kinds of connection.
const (
	SSH    = "ssh"
	Local  = "local"
	Docker = "docker"
	Podman = "podman"
	Chroot = "chroot"
)

// Settings says how one task reaches its host. It holds passwords, so it is never printed.
type Settings struct {
	Endpoint
	Become Become
	// AsyncDir is where background jobs keep their records.
	AsyncDir string
	// NeverSlow fails a task that would go the slow way.
	NeverSlow bool
	// Agent is the run's, or nil.
	Agent *sshagent.Agent
}

// Endpoint is all that makes one login differ from another. Tasks with equal endpoints share a stream.
type Endpoint struct {
	// Connection is one of the kinds above, or the name of a Python plugin.
	Connection string
	// Host is an address, a container or the folder of a chroot. A zero Port and an empty User are left to the program.
	Host, User string
	Port       int
	// Zone is the network of a cluster in which Host is meant. Another may have another machine at that address.
	Zone string
	// Program is ssh, or what stands in its place.
	Program string
	// Args go before muster's own arguments to it, and CommonArgs and ExtraArgs after. Each is split as by a shell.
	Args, CommonArgs, ExtraArgs string
	// Timeout limits the making of a connection, and the wait for a become prompt.
	Timeout time.Duration
	// Shell is the POSIX shell on the host.
	Shell string
	// TempDir, if set, is the first folder in which to try to run the helper.
	TempDir string
	// SystemTempDirs, if set, take the place of /tmp and /var/tmp after that. They are quoted as by a shell.
	SystemTempDirs string
	// CacheDir, if set, is the folder in which the host keeps helpers between logins.
	CacheDir string
	// Carrier is set where the helper rides a Python plugin.
	Carrier Carrier
	Slow    Slow

	// For ssh.
	Password, PasswordPrompt string
	KeyFile, PKCS11Provider  string
	// KeyInAgent says that KeyFile is the public half of a key which the run's agent holds.
	KeyInAgent         bool
	AcceptAnyHostKey   bool
	Retries, Verbosity int

	// For containers. Env is NAME=value pairs, quoted as by a shell.
	WorkingDir, Env string
	Privileged      bool
}

// Become says how to run as another user. The zero value stays the one who logged in.
type Become struct {
	// Method is sudo, su or doas, or the name of a Python plugin.
	Method         string
	User, Password string
	Program, Flags string
	// Dir is the folder in which sudo is started.
	Dir string
	// Line is the shell with which a Python plugin starts another. Success and Prompt are as in a [wire.Escalation].
	Line, Success, Prompt string
}
