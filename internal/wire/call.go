// Package wire is the protocol between the controller and a helper: channels over one stream, the messages on them,
// and the encoding of values. docs/wire.md specifies it. Nothing that the far end sends is trusted.
package wire

import (
	"io"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Call asks a helper to run one module. Both ends see the same Call: its functions work across the stream.
type Call struct {
	// Module is the module's canonical short name, such as "file".
	Module string
	// Args is plain data, not yet validated.
	Args        *value.Dict
	Check, Diff bool
	// Ahead says that the call has come before its turn. It may only read, and is declined where that is not enough.
	Ahead     bool
	Verbosity int
	// DiffLimit is the size past which a file has no diff; zero for no limit.
	DiffLimit int64
	// Log, if set, is a datagram for the host's syslog.
	Log string
	// Journal, if set, has the host keep what the call replaces.
	Journal *Journal
	// Env holds NAME=value pairs that this call sees on top of the helper's own environment.
	Env []string
	// Dir is the working folder; empty for the one in which the helper started.
	Dir string
	// TempDir, if set, is the user's choice of a folder for temporary files, for the host to expand.
	TempDir string
	// OpenFiles, unless it is zero, is the soft limit on open files of the programs that the call starts.
	OpenFiles int
	// Payloads is content that the controller offers. Unless it is small, it travels only when the module opens it.
	Payloads []Payload
	// Download, if set, receives content that the module sends back, streamed.
	Download io.Writer
	// Live, if set, receives the output of commands while they run.
	Live io.Writer
	// Plan, if set, makes the call part of a plan or of applying one.
	Plan *Plan
	// Job, if set, has the module run detached from the stream. The result only says that it has started.
	Job *Job
}

// Job is how a call runs in the background.
type Job struct {
	// Dir is the folder for the file that holds the job's status.
	Dir   string
	Limit time.Duration
	// Folders and Timeout are as in a [Launch], for the helper that runs the job.
	Folders []string
	Timeout time.Duration
}

// Launch asks a helper to start another, and to relay its stream.
type Launch struct {
	// Argv is a command that ends in a POSIX shell reading its input.
	Argv []string
	// Become is set where that command changes user.
	Become Escalation
	// Folders are tried in order for one in which a program can run. Each is a word of shell.
	Folders []string
	// Timeout is how long the command may go without progress.
	Timeout time.Duration
	// Image is the program to run; empty for the one that the helper itself runs.
	Image   []byte
	Packing Packing
	Cache   Cache
}

// Packing is how a helper is compressed on its way.
type Packing uint8

// The kinds of packing, each but the first named after the program that undoes it.
const (
	Unpacked Packing = iota
	Gzip
	Zstd
)

// Cache says where a host keeps a helper between logins. The zero value keeps nothing.
type Cache struct {
	// Dir is the folder, as a word of shell, and Sum the helper's hash.
	Dir, Sum string
	// Only says to fail if the helper is not there already.
	Only bool
}

// Escalation is how to talk to a program such as sudo. The zero value stands for none.
type Escalation struct {
	// Method names the program in messages.
	Method string
	// Prompt is part of its question for the password. If empty, any unfinished line that ends in a colon is one.
	Prompt   string
	Password string
	// Success is the line that the command prints once it runs as the other user.
	Success string
}

// NotNativeKey is among the values of a module that leaves its task to Ansible's own. The controller drops it.
const NotNativeKey = "_ansible_not_native"

// DiscoveredKey is among the values of a module for which the host's Python was looked for, and names that.
const DiscoveredKey = "_ansible_discovered_python"

// Result is a module's answer.
type Result struct {
	// Values is what register keeps, under Ansible's keys: changed, failed, skipped, msg, diff, warnings,
	// ansible_facts and the module's own return values.
	Values *value.Dict
	// Changes says why the task changed something.
	Changes  []taskresult.Change
	Evidence taskresult.Evidence
	// Acted says that something was done that may have changed the host, whatever Values says of changed.
	Acted bool
	// Declined says that a call has done nothing, and must come again at its turn: it came ahead, or behind one that was not native.
	Declined bool
	// Forecast is set where the call had a Plan.
	Forecast *Forecast
	// Skip is set with skipped, and Stage with failed.
	Skip  taskresult.SkipCause
	Stage diag.Stage
}
