//go:build plugins

package plugins

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// TestFactCaches has each of the two programs read what the other has stored.
func TestFactCaches(t *testing.T) {
	port := strconv.Itoa(testbed.FreePort(t))
	serve(t, exec.Command(lab(t, "bin/redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir()),
		func() *exec.Cmd { return exec.Command(lab(t, "bin/redis-cli"), "-p", port, "ping") })
	cache := func(plugin, place string) play {
		env := []string{"ANSIBLE_CACHE_PLUGIN=community.general." + plugin, "ANSIBLE_CACHE_PLUGIN_CONNECTION=" + place}
		return play{playbook: "cache.yml", hostVars: "ansible_connection=local", env: env}
	}
	for plugin, place := range map[string]string{"redis": "127.0.0.1:" + port + ":0", "yaml": t.TempDir()} {
		t.Run(plugin, func(t *testing.T) {
			for turn, args := range []string{"-e had=nothing -e keep=first", "-e had=first -e keep=second", "-e had=second -e keep=third", "--flush-cache -e had=nothing -e keep=last"} {
				p := cache(plugin, place)
				p.args, p.byAnsible = strings.Fields(args), turn == 1
				p.run(t)
			}
		})
	}
	if !*ansible {
		p := cache("redis", "127.0.0.1:"+strconv.Itoa(testbed.FreePort(t))+":0")
		p.exitCode = 1
		if output := p.run(t); !strings.Contains(output, "could not read the facts of target") {
			t.Errorf("a server that is down is not named:\n%s", output)
		}
	}
}
