// Package job is a request as a cluster takes it, and all else that the processes of its run leave in the exchange.
package job

import (
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/run"
)

// Job is a request with all that it takes to mean the same on a worker.
type Job struct {
	run.Handover
	// Dir is the client's working folder, and Digest that of the files that were sent.
	Dir, Digest string
	// Sent is when the client began to read those, by its own clock.
	Sent   time.Time
	Origin record.Origin
	Looks  terminal.Looks
	// Attended is true where a client is to answer prompts, and Merged where its two outputs are one file.
	Attended, Merged bool
	Environment
	// Left are the files that have stayed behind, and AbsoluteLinks those links which a worker has as relative ones.
	Left, AbsoluteLinks []string
}

// The names in a job's topic, and in a run's.
const (
	Request = "worker/job"
	Files   = "worker/files"
	Stop    = "worker/stop"

	Began     = "client/began"
	Changes   = "client/changes"
	Passwords = "client/passwords"
	Ended     = "client/ended"
)

// Output names the stream of an attempt's [Packet]s.
func Output(attempt int) string { return fmt.Sprint("client/output ", attempt) }

// GivenUp names the note which says that an attempt counts as lost.
func GivenUp(attempt int) string { return fmt.Sprint("worker/given up ", attempt) }

// Answer names the [Reply] to a prompt.
func Answer(attempt, question int) string {
	return fmt.Sprint("controller/answer ", attempt, " ", question)
}

// Link names the two streams between a controller and a relay.
func Link(attempt, link int) (requests, answers string) {
	return fmt.Sprintf("relay %d %d/requests", attempt, link), fmt.Sprintf("controller/answers %d %d", attempt, link)
}

// KeptOpen is how long a run that nobody ends stays in the database, and KeptEnded how long its output does after its end.
// One that has written files stays until a client has them.
const (
	KeptOpen  = 61 * 24 * time.Hour
	KeptEnded = 7 * 24 * time.Hour
)

// Beginning is what a client that attaches needs to know of a run.
type Beginning struct {
	Workflow, Dir, Machine string
}

// Folder is equal for the runs that were started in one folder of one machine.
func (b Beginning) Folder() string { return Fingerprint(b.Machine + ":" + b.Dir) }

// Packet is something that the controller has written to one of its descriptors, or a prompt.
type Packet struct {
	Descriptor int
	Data       []byte
	Question   *Question
}

// Question is a prompt. They are numbered from 1.
type Question struct {
	Number int
	Prompt string
	Echo   bool
}

// Reply is what the operator has typed, unless their input had ended.
type Reply struct {
	Line []byte
	EOF  bool
}

// EachPath lets change replace each file or folder that a request names.
func EachPath(r *run.Request, change func(path string) string) {
	for _, list := range [][]string{r.Playbooks, r.Dirs} {
		for i := range list {
			list[i] = change(list[i])
		}
	}
	for i, source := range r.Inventories {
		if !strings.Contains(source, ",") {
			r.Inventories[i] = change(source)
		}
	}
	each := func(text, separator, mark string) string {
		parts := strings.Split(text, separator)
		for i, part := range parts {
			if path, marked := strings.CutPrefix(strings.TrimSpace(part), mark); marked && path != "" {
				parts[i] = mark + change(path)
			}
		}
		return strings.Join(parts, separator)
	}
	for i := range r.ExtraVars {
		r.ExtraVars[i] = each(r.ExtraVars[i], "\x00", "@")
	}
	for i := range r.ModulePaths {
		r.ModulePaths[i] = each(r.ModulePaths[i], ":", "")
	}
	r.Limit = each(r.Limit, ",", "@")
}

// Incidental reports whether a file is a cache that Python or git renews in passing, which is no work of a run's.
func Incidental(path string) bool {
	return strings.Contains(path+"/", "/__pycache__/") || strings.HasSuffix(path, "/.git/index")
}
