package testbed

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// Postgres is a real PostgreSQL server on loopback, with one account that needs a password. It stops when its test ends.
type Postgres struct {
	Port           int
	User, Password string
	// Dir holds all that the server has written, its write-ahead log too.
	Dir string

	programs  string
	settings  []string
	databases atomic.Int32

	mu     sync.Mutex
	server *exec.Cmd
	log    strings.Builder
}

// nobody is the account that runs a server for root, which PostgreSQL refuses.
const nobody = 65534

// StartPostgres starts a server, which takes about a second. Each setting is a NAME=VALUE of postgresql.conf.
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	p := &Postgres{User: "muster", Password: rand.Text(), programs: postgresPrograms(t), settings: settings}
	// The folder of a test is closed to other accounts.
	home, err := os.MkdirTemp("/tmp", "muster-postgres") //nolint:usetesting // see above
	check(t, err)
	t.Cleanup(func() {
		p.Stop()
		os.RemoveAll(home)
	})
	if os.Getuid() == 0 {
		check(t, os.Chown(home, nobody, nobody))
	}
	p.Dir = filepath.Join(home, "data")
	write(t, filepath.Join(home, "password"), p.Password)
	run(t, p.command("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256", "--wal-segsize=1",
		"--username="+p.User, "--pwfile="+filepath.Join(home, "password"), p.Dir))
	write(t, filepath.Join(p.Dir, "pg_hba.conf"), "host all all all scram-sha-256\n")
	var said string
	for range 5 { // something else may take the port first
		p.Port = FreePort(t)
		if said = p.serve(t); said == "" {
			return p
		}
	}
	t.Fatalf("postgres did not start: %s", said)
	return nil
}

// postgresPrograms returns the folder of the server's programs, which Debian keeps off the PATH.
func postgresPrograms(t testing.TB) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		Lacks(t, "PostgreSQL", "apt-get install postgresql")
	}
	return filepath.Dir(found[0])
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.programs, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"LC_ALL=C"}, &syscall.SysProcAttr{}
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// serve starts the server, and returns what it said if it did not come to accept connections.
func (p *Postgres) serve(t testing.TB) string {
	t.Helper()
	args := []string{"-D", p.Dir, "-p", strconv.Itoa(p.Port), "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off", "--shared_buffers=16MB"}
	for _, setting := range p.settings {
		args = append(args, "--"+setting)
	}
	cmd := p.command("postgres", args...)
	log, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	said, lines := "it said:", bufio.NewReader(log)
	for {
		line, err := lines.ReadString('\n')
		if said += "\n" + line; err != nil {
			_ = cmd.Wait()
			return said
		}
		if strings.Contains(line, "ready to accept connections") {
			break
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server = cmd
	go p.keep(lines)
	return ""
}

func (p *Postgres) keep(lines *bufio.Reader) {
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		p.mu.Lock()
		p.log.WriteString(line)
		p.mu.Unlock()
	}
}

// Stop ends the server as a crash would, with every connection to it. What was committed stays.
func (p *Postgres) Stop() {
	p.mu.Lock()
	server := p.server
	p.server = nil
	p.mu.Unlock()
	if server != nil {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	}
}

// Restart stops the server, unless it is stopped, and starts it on the same port.
func (p *Postgres) Restart(t testing.TB) {
	t.Helper()
	p.Stop()
	if said := p.serve(t); said != "" {
		t.Fatalf("postgres did not start again: %s", said)
	}
}

// NewDatabase makes an empty database, and returns its URL with the password.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test%d", p.databases.Add(1))
	p.SQL(t, p.url("postgres"), "CREATE DATABASE "+name)
	return p.url(name)
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", p.User, p.Password, p.Port, database)
}

// SQL runs statements in the database at a URL, and returns the rows of the last, a line each, with | between columns.
func (p *Postgres) SQL(t testing.TB, url, statements string) string {
	t.Helper()
	return strings.TrimSpace(run(t, p.command("psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command="+statements, url)))
}

// Log returns what the server has logged since it first accepted connections.
func (p *Postgres) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}
