package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Temporal is a real Temporal server on loopback, which keeps its state over a restart. It stops when its test ends.
type Temporal struct {
	Port int
	*Process
	// Dir holds all that it has written.
	Dir string
}

// StartTemporal starts a server, which takes a second or two.
func StartTemporal(t testing.TB) *Temporal {
	t.Helper()
	if _, err := exec.LookPath("temporal"); err != nil {
		Lacks(t, "Temporal", "put the program temporal on the PATH; conda-forge's package is temporalio-cli")
	}
	s := &Temporal{Dir: t.TempDir()}
	t.Cleanup(func() {
		if t.Failed() && s.Process != nil {
			t.Logf("temporal said:\n%.4000s", s.Output())
		}
	})
	for range 5 { // something else may take a port first
		if s.Port = FreePort(t); s.serve(t) {
			return s
		}
	}
	t.Fatalf("temporal did not start: %s", s.Output())
	return nil
}

// Address returns the server's.
func (s *Temporal) Address() string { return fmt.Sprint("127.0.0.1:", s.Port) }

func (s *Temporal) serve(t testing.TB) bool {
	t.Helper()
	s.Process = Start(t, s.Command("server", "start-dev", "--headless", "--ip=127.0.0.1", "--port="+strconv.Itoa(s.Port),
		"--db-filename="+filepath.Join(s.Dir, "db"), "--sqlite-pragma=journal_mode=wal", "--sqlite-pragma=synchronous=off", "--log-level=error"))
	// It answers before it has printed its address, and may yet give up.
	Eventually(t, "temporal has started", func() bool { return s.Ended() || strings.Contains(s.Output(), "Metrics:") })
	return !s.Ended()
}

// Restart kills the server, unless it has ended, and starts it on the same port.
func (s *Temporal) Restart(t testing.TB) {
	t.Helper()
	for range 5 {
		if s.Kill(); s.serve(t) {
			return
		}
	}
	t.Fatalf("temporal did not start again: %s", s.Output())
}

// Command returns one of the program temporal, for this server.
func (s *Temporal) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("temporal", args...)
	cmd.Env = []string{"HOME=" + s.Dir, "TEMPORAL_ADDRESS=" + s.Address()}
	return cmd
}

// Cluster is the two servers of a cluster, with its key.
type Cluster struct {
	Temporal *Temporal
	Postgres *Postgres
	// URL is the database's.
	URL string
	// Env has the settings that lead to it, and a PATH that has muster.
	Env []string
}

// StartCluster starts the servers, and no worker. Each setting is one of PostgreSQL's.
func StartCluster(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	Programs(t) // before the servers, which would only slow the build
	c, key := &Cluster{Temporal: StartTemporal(t), Postgres: StartPostgres(t, settings...)}, filepath.Join(t.TempDir(), "key")
	c.URL = c.Postgres.NewDatabase(t)
	c.Env = []string{
		"PATH=" + Programs(t) + ":" + os.Getenv("PATH"), "LC_ALL=C.UTF-8",
		"MUSTER_CLUSTER=" + c.Temporal.Address(), "MUSTER_RECORD_URL=" + c.URL, "MUSTER_CLUSTER_KEY_FILE=" + key,
	}
	run(t, c.Muster(t, nil, "cluster", "key", key))
	return c
}

// Muster returns a command with the cluster's settings, a home of its own, and some more environment.
func (c *Cluster) Muster(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(filepath.Join(Programs(t), "muster"), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.Concat(c.Env, []string{"HOME=" + cmd.Dir}, env)
	return cmd
}

// StartWorker returns a worker that is listed. The arguments are those of its command, after its name.
func (c *Cluster) StartWorker(t testing.TB, name string, env []string, args ...string) *Process {
	t.Helper()
	worker := Start(t, c.Muster(t, env, append([]string{"cluster", "worker", "--name", name}, args...)...))
	worker.Await(t, "listening")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the worker %s said:\n%s", name, worker.Output())
		}
	})
	return worker
}
