package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

// mean returns how long a command takes, once it has been run before.
func (p *project) mean(runs int, args ...string) time.Duration {
	p.muster(0, args...)
	began := time.Now()
	for range runs {
		p.muster(0, args...)
	}
	return time.Since(began) / time.Duration(runs)
}

// BenchmarkOverhead measures what the cluster adds to a run of one task and of twenty, on two hosts in two zones.
func BenchmarkOverhead(b *testing.B) {
	c := testbed.StartCluster(b, "fsync=on")
	c.StartWorker(b, "a", nil, "--zone", "a")
	c.StartWorker(b, "b", nil, "--zone", "b")
	for _, tasks := range []int{1, 20} {
		b.Run(fmt.Sprint("tasks=", tasks), func(b *testing.B) {
			playbook := "- hosts: all\n  tasks:\n"
			for range tasks {
				playbook += "    - command: /bin/true\n"
			}
			p := newProject(b, c, map[string]string{"hosts": "a muster_zone=a\nb muster_zone=b\n", "site.yml": playbook})
			p.simulated()
			here, there := p.mean(b.N, "playbook", "site.yml", "--cluster="), p.mean(b.N, "playbook", "site.yml")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(here.Seconds(), "s/local")
			b.ReportMetric(there.Seconds(), "s/cluster")
			b.ReportMetric((there - here).Seconds(), "s/added")
		})
	}
}

// BenchmarkWorkers compares four workers with one, on 80 hosts that each take two seconds, at the default of five forks.
func BenchmarkWorkers(b *testing.B) {
	c := testbed.StartCluster(b, "fsync=on")
	p := newProject(b, c, map[string]string{"hosts": "h[1:80]", "site.yml": "[{hosts: all, tasks: [command: sleep 1, command: sleep 1]}]"})
	p.simulated()
	timed := func(workers ...string) time.Duration {
		for _, name := range workers {
			c.StartWorker(b, name, nil)
		}
		began := time.Now()
		p.muster(0, "playbook", "site.yml")
		return time.Since(began)
	}
	one, four := timed("1"), timed("2", "3", "4")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(one.Seconds(), "s/one")
	b.ReportMetric(four.Seconds(), "s/four")
	b.ReportMetric(four.Seconds()/one.Seconds(), "ratio")
}
