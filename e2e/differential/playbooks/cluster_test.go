package playbooks

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/muster/muster/e2e/differential"
	"github.com/muster/muster/internal/testbed"
)

// TestCluster compares runs on three workers with runs on one machine. It needs no Ansible.
func TestCluster(t *testing.T) {
	t.Parallel()
	c, r, lines := testbed.StartCluster(t), newRunner(t, muster(t)), 0
	for _, zone := range []string{"0", "1", "2"} {
		c.StartWorker(t, zone, nil, "--zone", zone)
	}
	// Local hosts would stay on the controller. These are reached as if by ssh, and one on port 1 is unreachable.
	ssh := filepath.Join(testbed.Tree(t, map[string]string{
		"ssh": "#!/bin/sh\nfor line; do test \"$line\" != Port=1 || exit 255; done\nexec sh -c \"$line\"\n",
	}), "ssh")
	settings := strings.Join(slices.Concat(c.Env, []string{"ANSIBLE_TRANSPORT=ssh", "ANSIBLE_SSH_EXECUTABLE=" + ssh, "MUSTER_HOST_NOTICE=0"}), "\n")
	for _, generated := range differential.Generate(6, func(seed uint64, random *rand.Rand) *trial { return &trial{seed: seed, project: generate(random)} }) {
		project := generated.project.archive()
		environment := txtar.File{Name: environmentFile, Data: []byte(contents(project, environmentFile) + "\n" + settings)}
		project.Files = append(slices.DeleteFunc(project.Files, func(f txtar.File) bool { return f.Name == environmentFile }), environment)
		for i, f := range project.Files {
			project.Files[i].Data = []byte(strings.ReplaceAll(string(f.Data), "connection: ssh", "port: 1"))
		}
		zones := `{muster_zone: "{{ inventory_hostname | hash | int(base=16) % 3 }}"}`
		got, want := r.program(project, r.muster, "playbook", "-e", zones), r.program(project, r.muster, "playbook", "-e", zones, "--cluster=")
		if lines += len(want); parting(got, want) >= 0 {
			i := parting(got, want)
			t.Errorf("seed %d\n   got %s\n  want %s", generated.seed, got[i], want[i])
		}
	}
	t.Logf("%d lines were compared", lines)
}
