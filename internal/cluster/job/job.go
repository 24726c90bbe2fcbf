// Package job is a request as a cluster takes it, and all else that the processes of its run leave in the exchange.
package job

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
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
	Origin      record.Origin
	Looks       terminal.Looks
	// Attended is true where a client is to answer prompts, and Merged where its two outputs are one file.
	Attended, Merged bool

	// Env goes over the worker's environment, and Defaults under it.
	Env, Defaults []string
	// Paths are the settings, by their variables, that must lead into the worker's copy of the files.
	Paths map[string]PathList
	// Withheld names the rest of the client's environment.
	Withheld []string
}

// PathList is the value of a setting.
type PathList struct {
	Paths     []string
	Separator string
}

// The names in a job's topic, and in a run's.
const (
	Request = "worker/job"
	Files   = "worker/files"
	Stop    = "worker/stop"
	Targets = "worker/targets"

	Began   = "client/began"
	Changes = "client/changes"
	Ended   = "client/ended"
)

// Output names the stream of an attempt's [Packet]s.
func Output(attempt int) string { return fmt.Sprint("client/output ", attempt) }

// Answer names the [Reply] to a prompt.
func Answer(attempt, question int) string {
	return fmt.Sprint("controller/answer ", attempt, " ", question)
}

// Link names the two streams between a controller and a relay.
func Link(attempt, link int) (requests, answers string) {
	return fmt.Sprintf("relay %d %d/requests", attempt, link), fmt.Sprintf("controller/answers %d %d", attempt, link)
}

// KeptOpen is how long a run that nobody ends stays in the database, and KeptEnded how long its output does after its end.
const (
	KeptOpen  = 31 * 24 * time.Hour
	KeptEnded = 7 * 24 * time.Hour
)

// Beginning is what a client that attaches needs to know of a run.
type Beginning struct {
	Workflow, Dir, Machine string
}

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

// Environ returns the environment of the job's controller, given the worker's and the root of its copy of the files.
func (j *Job) Environ(worker []string, root string) []string {
	environ := slices.Concat(j.Defaults, worker, j.Env, []string{"PWD=" + filepath.Join(root, j.Dir)})
	for _, name := range slices.Sorted(maps.Keys(j.Paths)) {
		list := slices.Clone(j.Paths[name].Paths)
		for i := range list {
			list[i] = root + list[i]
		}
		environ = append(environ, name+"="+strings.Join(list, j.Paths[name].Separator))
	}
	return environ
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

// Incidental reports whether a file is one that no run reads, and none is to write for its client.
func Incidental(path string, _ fs.FileInfo) bool {
	return slices.Contains([]string{".git", ".hg", ".svn", "__pycache__"}, filepath.Base(path))
}
