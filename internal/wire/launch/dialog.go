package launch

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/muster/muster/internal/wire"
)

// Refusal is an escalation program's no. Programs match Ansible's wording of it.
type Refusal string

// Incorrect starts the refusal of a password that was given.
const Incorrect = "Incorrect "

func (r Refusal) Error() string { return string(r) }

// A dialog is the exchange with sudo or the like, up to the line that says that it has let us in.
type dialog struct {
	wire.Escalation
	answered bool
}

// respond gives the password, once, if said ends in a request for it. It returns said without the request.
func (d *dialog) respond(said []byte, answers io.Writer) ([]byte, error) {
	at := d.prompt(said)
	switch {
	case at < 0:
		return said, nil
	case d.Password == "":
		return said, Refusal("Missing " + d.Method + " password")
	case d.answered:
		return said, Refusal(Incorrect + d.Method + " password")
	}
	d.answered = true
	_, _ = io.WriteString(answers, d.Password+"\n") // if it has stopped listening, its exit says why
	return said[:at], nil
}

// prompt returns where a request for the password starts, or -1.
func (d *dialog) prompt(said []byte) int {
	if d.Prompt != "" {
		return bytes.Index(said, []byte(d.Prompt))
	}
	// su and doas word their own, in any language. A banner's lines are finished; a question's is not.
	line := bytes.LastIndexByte(said, '\n') + 1
	if text := bytes.TrimRight(said[line:], " "); bytes.HasSuffix(text, []byte(":")) || bytes.HasSuffix(text, []byte("：")) {
		return line
	}
	return -1
}

// refusal explains a program that ended without letting us in.
func (d *dialog) refusal(exit *Exit) error {
	says := func(text string) bool { return strings.Contains(strings.ToLower(exit.Said), text) }
	switch {
	case exit.Code == ExitUnreachable:
		return exit
	case d.Password == "" && (says("password is required") || says("authentication is required") || says("authentication required")):
		return Refusal("Missing " + d.Method + " password")
	case d.answered && says("authentication fail"):
		return Refusal(Incorrect + d.Method + " password")
	}
	refusal := Refusal(fmt.Sprintf("%s did not start a shell: %v", d.Method, exit))
	if !d.answered {
		return unasked{refusal}
	}
	return refusal
}

// unasked is a refusal that came before any request for a password.
type unasked struct{ Refusal }

func (u unasked) Unwrap() error { return u.Refusal }
