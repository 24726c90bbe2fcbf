package wire

import (
	"io"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/outcome"
	"github.com/muster/muster/internal/value"
)

// Call asks a helper to run one module. Both ends see the same Call: its functions work across the stream.
type Call struct {
	// Module is the module's canonical short name, such as "file".
	Module string
	// Args is plain data, not yet validated.
	Args        *value.Dict
	Check, Diff bool
	Verbosity   int
	// Env holds NAME=value pairs that this call sees on top of the helper's own environment.
	Env []string
	// Dir is the working folder; empty for the one in which the helper started.
	Dir string
	// Payloads is content that the controller offers. None of it travels until the module opens it.
	Payloads []Payload
	// Download, if set, receives content that the module sends back, streamed.
	Download io.Writer
	// Live, if set, receives the output of commands while they run.
	Live io.Writer
}

// Payload is content on the controller.
type Payload struct {
	Size int64
	SHA1 string // in hexadecimal, as Ansible's checksums are
	Open func() (io.ReadCloser, error)
}

// Result is a module's answer.
type Result struct {
	// Values is what register keeps, under Ansible's keys: changed, failed, skipped, msg, diff, warnings,
	// ansible_facts and the module's own return values.
	Values *value.Dict
	// Changes says why the task changed something.
	Changes  []outcome.Change
	Evidence outcome.Evidence
	// Skip is set with skipped, and Stage with failed.
	Skip  outcome.SkipCause
	Stage diag.Stage
}
