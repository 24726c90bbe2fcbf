package client

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/cluster/bundle"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/testbed"
)

func TestWhatIsSent(t *testing.T) {
	const installed = "home/.ansible/collections/ansible_collections/"
	sent := map[string]string{
		"project/ansible.cfg": "[defaults]\nvault_password_file = .vault\nlog_path = logs/run.log\n",
		"project/site.yml":    `[{hosts: all, vars_files: ["../vars/{{ os }}.yml"], roles: [my.used.role]}, import_playbook: ../other/site.yml]`,
		"project/.git/config": "", "vars/debian.yml": "", "other/site.yml": "[hosts: all]", "other/files/beside": "", "inventory/hosts": "", "inventory/group_vars/all.yml": "",
		"home/.ansible/roles/any/tasks/main.yml":        "",
		installed + "my/used/roles/role/tasks/main.yml": "",
		installed + "my/used/MANIFEST.json":             `{"collection_info": {"dependencies": {"my.needed": "*"}}}`,
		installed + "my/needed/MANIFEST.json":           `{"collection_info": {"dependencies": {"my.used": "*"}}}`,
	}
	all := map[string]string{
		"project/.vault": "password", "project/cluster.key": "", "inventory/unrelated": "", "home/.ssh/id": "",
		installed + "my/used/tests/big": "", installed + "my/unused/MANIFEST.json": "{}",
	}
	for path, content := range sent {
		all[path] = content
	}
	dir := jinja.Must(filepath.EvalSymlinks(testbed.Tree(t, all)))
	if err := os.Symlink("../home/.ssh/id", dir+"/project/id"); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir + "/project")
	for name, text := range map[string]string{"HOME": dir + "/home", "MUSTER_CLUSTER_KEY_FILE": "cluster.key", "ANSIBLE_FORKS": "7", "TOKEN": "secret"} {
		t.Setenv(name, text)
	}
	o := &run.Operator{Terminal: terminal.New(t.Context(), os.Stdin, os.Stdout, os.Stderr), HideWarnings: true}
	if err := o.Configure(""); err != nil {
		t.Fatal(err)
	}
	request := &run.Request{Playbooks: []string{"site.yml"}, Inputs: run.Inputs{Inventories: []string{dir + "/inventory/hosts"}}}
	files, packed := jinja.Must(gather(t.Context(), o, dir+"/project", request)), &bytes.Buffer{}
	digest := jinja.Must(files.Pack(t.Context(), packed))
	root := jinja.Must(bundle.Unpack(packed, t.TempDir(), digest)).Root
	for path := range all {
		_, want := sent[path]
		if _, err := os.ReadFile(filepath.Join(root, dir, path)); (err == nil) != want {
			t.Errorf("%s is to be sent: %t", path, want)
		}
	}

	j := &job.Job{}
	t.Setenv("ALIKE", "1")
	describeEnvironment(j, o.Config, files, []exchange.Worker{{Env: []string{job.Fingerprint("ALIKE=1"), job.Fingerprint("TOKEN=the worker's")}}})
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); (j.Withheld[name] == job.Fingerprint(pair)) != (name == "ALIKE") {
			t.Errorf("of %s, the job has %q", name, j.Withheld[name])
		}
	}
	environ := j.Environ(nil, "/r")
	for _, want := range []string{"ANSIBLE_FORKS=7", "ANSIBLE_VAULT_PASSWORD_FILE=", "ANSIBLE_LOG_PATH=/r" + dir + "/project/logs/run.log"} {
		if !slices.Contains(environ, want) {
			t.Errorf("no %s in %q", want, environ)
		}
	}
	if text := strings.Join(environ, " "); strings.Contains(text, "TOKEN=") || strings.Contains(text, "MUSTER_CLUSTER") || j.Withheld["TOKEN"] == "" {
		t.Errorf("too much is sent: %s", text)
	}
	if _, err := gather(t.Context(), o, dir, request); err == nil {
		t.Error("a home is sent")
	}
}
