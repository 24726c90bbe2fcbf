package run

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/config"
)

// saveRetryFile writes the hosts that failed to the file that Ansible would.
func (r *Run) saveRetryFile() {
	o, playbookPath := r.operator, r.request.Playbooks[len(r.request.Playbooks)-1]
	hosts := slices.Concat(r.summary.Failed, r.summary.Unreachable)
	if len(hosts) == 0 || !config.RetryFilesEnabled.In(o.Config) {
		return
	}
	slices.Sort(hosts)
	path := strings.TrimSuffix(playbookPath, filepath.Ext(playbookPath)) + ".retry"
	if dir := config.RetryFilesSavePath.In(o.Config); dir != "" {
		path = filepath.Join(dir, filepath.Base(path))
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Join(hosts, "\n")+"\n"), 0o666)
	}
	if err != nil {
		o.Warn(diag.Warning{Msg: "Could not create the retry file: " + err.Error()})
		return
	}
	o.Display.Print("", "\tto retry, use: --limit @"+path)
}
