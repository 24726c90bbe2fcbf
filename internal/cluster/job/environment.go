package job

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/cluster/exchange"
)

// Environment is what a job has of its client's.
type Environment struct {
	// Env goes over the worker's environment, and Defaults under it.
	Env, Defaults []string
	// Unset names the variables that are taken out of it.
	Unset []string
	// Paths are the settings, by their variables, that must lead into the worker's copy of the files.
	Paths map[string]PathList
	// Withheld names each other variable, with what [Environment.Withhold] tells of it.
	Withheld map[string]string
	// Workers names the variables that are meant to be the worker's own.
	Workers []string
}

// PathList is the value of a setting.
type PathList struct {
	Paths     []string
	Separator string
}

// Fingerprint is equal for equal NAME=value.
func Fingerprint(pair string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(pair))) }

// unlike stands for a value that no worker was known to have.
const unlike = "unlike"

// Withhold notes a NAME=value that is not sent. A weak value can be guessed from its fingerprint, so that is given only
// where a worker which may control the run has shown the same, and whoever has the cluster's key can ask it for the value.
func (e *Environment) Withhold(pair string, controllers []exchange.Worker) {
	fingerprint := Fingerprint(pair)
	if !slices.ContainsFunc(controllers, func(w exchange.Worker) bool { return slices.Contains(w.Env, fingerprint) }) {
		fingerprint = unlike
	}
	e.Withheld[nameOf(pair)] = fingerprint
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// Environ returns the environment of the job's controller, given the worker's and the root of its copy of the files.
func (j *Job) Environ(worker []string, root string) []string {
	worker = slices.DeleteFunc(slices.Clone(worker), func(pair string) bool { return slices.Contains(j.Unset, nameOf(pair)) })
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

// Unshared returns the variables that a worker with some environment would not have as the client does, each with
// whether the client has it at all. The worker names some that are meant to be its own.
func (j *Job) Unshared(worker, own []string) map[string]bool {
	unshared := map[string]bool{}
	for name := range j.Withheld {
		unshared[name] = true
	}
	for _, pair := range worker {
		if name := nameOf(pair); j.Withheld[name] == Fingerprint(pair) {
			delete(unshared, name)
		} else {
			unshared[name] = j.Withheld[name] != ""
		}
	}
	for _, pair := range slices.Concat(j.Env, j.Unset, j.Workers, own, []string{"PWD"}) {
		delete(unshared, nameOf(pair))
	}
	return unshared
}
