package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkThousandHosts holds a login to each of 1,000 hosts, which are names for one server, and weighs the processes.
func BenchmarkThousandHosts(b *testing.B) {
	const hosts = 1000
	server, ours := startServer(b), muster(b)
	census := filepath.Join(b.TempDir(), "census")
	args := project(func(n int) map[string]string {
		return map[string]string{
			"hosts.ini": fmt.Sprintf("node[1:%d] ansible_port=%d ansible_ssh_common_args='-F %s -o HostName=%s'", n, server.Port, server.Config, server.Host),
			"site.yml": fmt.Sprintf(`- hosts: all
  tasks:
    - copy: {content: '{{ ansible_facts.kernel }}', dest: '%s/{{ inventory_hostname }}'}
    - command: uptime
    - {shell: 'touch %[2]s; while [ -e %[2]s ]; do sleep 0.1; done', run_once: true}
`, b.TempDir(), census),
		}
	}).args(b, hosts, "-f", "50")
	for b.Loop() {
		weights := make(chan map[string]weight, 1)
		go func() {
			for _, err := os.Stat(census); err != nil && b.Context().Err() == nil; _, err = os.Stat(census) {
				time.Sleep(100 * time.Millisecond)
			}
			weights <- weigh()
			os.Remove(census)
		}()
		run, by := ours.run(b, args...), <-weights
		if len(run.outline()) != hosts || by["ssh"].processes < hosts || by["helper"].processes < hosts {
			b.Fatalf("%d hosts ended, with the processes %v", len(run.outline()), by)
		}
		run.report(b)
		b.ReportMetric(by["ssh"].mebibytes, "MiB/all-ssh")
		b.ReportMetric(by["helper"].mebibytes/float64(by["helper"].processes), "MiB/helper")
	}
	helper, err := os.Stat(filepath.Join(filepath.Dir(ours.command[0]), "muster-helper"))
	must(b, err)
	b.ReportMetric(float64(helper.Size())/(1<<20), "MiB/helper-file")
}

type weight struct {
	processes int
	mebibytes float64
}

// weigh sums the proportional set sizes of the ssh clients and of the helpers. One that ends meanwhile is left out.
func weigh() map[string]weight {
	by, pss := map[string]weight{}, regexp.MustCompile(`Pss: +(\d+)`)
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		program, _ := os.Readlink(dir + "/exe")
		kind := filepath.Base(program)
		if strings.Contains(program, "muster") && strings.HasSuffix(program, " (deleted)") {
			kind = "helper"
		}
		rollup, _ := os.ReadFile(dir + "/smaps_rollup")
		if found := pss.FindSubmatch(rollup); found != nil {
			kibibytes, _ := strconv.ParseFloat(string(found[1]), 64)
			by[kind] = weight{by[kind].processes + 1, by[kind].mebibytes + kibibytes/1024}
		}
	}
	return by
}
