package client

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/cluster/bundle"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// isWorkers reports whether an environment variable says where this machine has its passwords, programs and servers.
func isWorkers(name string) bool {
	return strings.HasPrefix(name, "MUSTER_CLUSTER") || strings.HasPrefix(name, "ANSIBLE_GALAXY_") || strings.HasSuffix(name, "_PASSWORD_FILE") ||
		slices.Contains([]string{"ANSIBLE_VAULT_IDENTITY_LIST", "ANSIBLE_CONFIG", "ANSIBLE_HOME", "MUSTER_PYTHON", "MUSTER_RECORD_URL", "MUSTER_RECORD_PATH"}, name)
}

// describeEnvironment gives a job the settings that this process has from its environment, and those that name files.
func describeEnvironment(j *job.Job, cfg *config.Config, files *bundle.Set, controllers []exchange.Worker) {
	j.Withheld, j.Workers = map[string]string{}, config.ClusterWorkerEnv.In(cfg)
	for _, pair := range os.Environ() {
		switch name, _, _ := strings.Cut(pair, "="); {
		case name == "ANSIBLE_PRIVATE_KEY_FILE":
			j.Defaults = append(j.Defaults, pair)
		case slices.Contains(config.ClusterEnv.In(cfg), name), name == "TERM", name == "NO_COLOR",
			(strings.HasPrefix(name, "ANSIBLE_") || strings.HasPrefix(name, "MUSTER_")) && !isWorkers(name):
			j.Env = append(j.Env, pair)
		default:
			j.Withhold(pair, controllers)
		}
	}
	for _, name := range config.ClusterEnv.In(cfg) {
		if _, set := os.LookupEnv(name); !set {
			j.Unset = append(j.Unset, name)
		}
	}
	sent := func(path string) bool {
		for !userfile.Exists(path) && path != filepath.Dir(path) { // the run may be the first to write it
			path = filepath.Dir(path)
		}
		resolved, _ := filepath.EvalSymlinks(path)
		return files.Has(resolved)
	}
	j.Paths = map[string]job.PathList{}
	for setting := range cfg.All() {
		names := strings.Fields(setting.Env)
		if len(names) == 0 {
			continue
		}
		name := names[len(names)-1] // which wins
		path, _ := setting.Value.(string)
		list, _ := setting.Value.([]string)
		switch {
		case isWorkers(name):
			// A password that stays behind is not missed by a run that needs none.
			if setting.Origin == cfg.File && (setting.Type == config.Path && sent(path) || setting.ID() == string(config.VaultIdentityList) && slices.ContainsFunc(list, func(id string) bool {
				return sent(userfile.Abs(id[strings.Index(id, "@")+1:]))
			})) {
				j.Defaults = append(j.Defaults, name+"=")
			}
		case setting.Type == config.PathSpec:
			j.Paths[name] = job.PathList{Paths: list, Separator: ":"}
		case setting.Type == config.PathList && (setting.Origin != config.FromDefault || slices.ContainsFunc(list, userfile.Exists)):
			j.Paths[name] = job.PathList{Paths: list, Separator: ","}
		case setting.Type == config.Path && path != "" && sent(path):
			j.Paths[name] = job.PathList{Paths: []string{path}}
		}
	}
}
