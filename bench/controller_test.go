package bench

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func (p project) args(b *testing.B, n int, flags ...string) []string {
	dir := testbed.Tree(b, p(n))
	return append([]string{"-i", filepath.Join(dir, "hosts.ini"), filepath.Join(dir, "site.yml")}, flags...)
}

// BenchmarkController times jobs that contact no host. It also runs each at ten times the size, and reports what that
// multiplies the time and the memory by.
func BenchmarkController(b *testing.B) {
	for _, job := range []struct {
		name string
		project
		n     int
		flags []string
		peers []runner
	}{
		{"1000 hosts", manyHosts, 1000, nil, defaults()},
		{"100 roles", manyRoles, 100, nil, defaults()},
		{"list 10000 hosts", manyGroups, 10_000, []string{"--list-hosts"}, defaults()},
		{"2000 tasks", manyTasks, 2000, nil, nil},
		{"5000 items", manyItems, 5000, nil, nil},
	} {
		b.Run(job.name, func(b *testing.B) {
			ours, args, tenfold := muster(b), job.args(b, job.n, job.flags...), job.args(b, 10*job.n, job.flags...)
			var own, large samples
			for b.Loop() {
				own, large = append(own, ours.run(b, args...)), append(large, ours.run(b, tenfold...))
			}
			typical := own.median()
			typical.report(b)
			b.ReportMetric(large.median().seconds/typical.seconds, "x/time-at-10x")
			b.ReportMetric(large.median().mebibytes/typical.mebibytes, "x/memory-at-10x")
			for _, peer := range job.peers {
				theirs := peer.run(b, args...)
				if typical.beside(b, peer.name, theirs); !slices.Equal(listed(theirs), listed(typical)) {
					b.Fatalf("%s lists other hosts than muster", peer.name)
				}
			}
		})
	}
}

// listed returns the hosts of --list-hosts, which Ansible gives in no fixed order.
func listed(s sample) []string {
	return slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^      \S+$`).FindAllString(s.output, -1)))
}

// BenchmarkStart times the shortest commands.
func BenchmarkStart(b *testing.B) {
	for _, job := range []struct {
		name, want       string
		subcommand, args []string
	}{
		{"version", "config file =", nil, []string{"--version"}},
		{"ping", `"ping": "pong"`, []string{"adhoc"}, []string{"localhost", "-m", "ping"}},
	} {
		b.Run(job.name, func(b *testing.B) {
			run := func(r runner, command ...string) sample {
				r.command = command
				s := r.run(b, job.args...)
				if !strings.Contains(s.output, job.want) {
					b.Fatalf("%s printed %q", r.name, s.output)
				}
				return s
			}
			ours := muster(b)
			var own, theirs samples
			for b.Loop() {
				for range 10 {
					own = append(own, run(ours, slices.Concat(ours.command[:1], job.subcommand)...))
				}
				for _, peer := range defaults() {
					theirs = append(theirs, run(peer, filepath.Join(*ansible, "ansible")))
				}
			}
			if own.median().report(b); theirs != nil {
				own.median().beside(b, "ansible", theirs.median())
			}
		})
	}
}
