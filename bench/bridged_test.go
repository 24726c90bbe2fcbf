package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// BenchmarkBridged times a converged run of modules that are not native. /usr/bin/python3 needs psycopg2 and cryptography.
func BenchmarkBridged(b *testing.B) {
	if *ansible == "" {
		b.Skip("the modules come with the Ansible that -ansible names")
	}
	f, server := startFleet(b, *size), testbed.StartPostgres(b)
	f.playbook = "bridged.yml"
	args := append(f.args(b), "-e", fmt.Sprintf("postgres_port=%d postgres_user=%s postgres_password=%s", server.Port, server.User, server.Password))
	ours := muster(b).with("muster", "MUSTER_PYTHON="+filepath.Join(*ansible, "python"))
	ours.run(b, args...)
	var own samples
	for b.Loop() {
		own = append(own, ours.run(b, args...))
	}
	typical := own.median()
	typical.wantConverged(b, *size)
	typical.report(b)
	for _, peer := range slices.DeleteFunc(peers(), func(r runner) bool { return r.name != "mitogen" }) {
		typical.beside(b, peer.name, peer.run(b, args...))
	}
}
