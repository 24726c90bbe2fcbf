package bench

import (
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

const roundTrip = 50 * time.Millisecond

// BenchmarkLatency counts the round trips of a converged run, as the time that a slow link adds to it. Those of a run
// that only logs in and gathers facts are taken off.
func BenchmarkLatency(b *testing.B) {
	near, ours := startFleet(b, 1), muster(b)
	far := &fleet{[]*testbed.SSHD{distant(b, near.servers[0])}, near.root}
	ours.run(b, near.args(b)...)
	var whole, login [2]samples
	for b.Loop() {
		for i, f := range []*fleet{near, far} {
			whole[i] = append(whole[i], ours.run(b, f.args(b)...))
			login[i] = append(login[i], ours.run(b, append(f.args(b), "--tags", "none")...))
		}
	}
	trips := func(s [2]samples) float64 {
		return (s[1].median().seconds - s[0].median().seconds) / roundTrip.Seconds()
	}
	typical := whole[1].median()
	typical.report(b)
	b.ReportMetric(trips(login), "trips/login")
	b.ReportMetric((trips(whole)-trips(login))/(remoteTasks(b, typical)-remoteTasks(b, login[1].median())), "trips/task")
	for _, peer := range peers() {
		typical.beside(b, peer.name, peer.run(b, far.args(b)...))
	}
}

// remoteTasks reads how many tasks asked the host. The workload's one assert, which is judged, does not.
func remoteTasks(b *testing.B, s sample) (n float64) {
	counts := regexp.MustCompile(`(\d+) verified, (\d+) judged, (\d+) only claimed`).FindStringSubmatch(s.output)
	for _, count := range counts[1:] {
		tasks, err := strconv.ParseFloat(count, 64)
		must(b, err)
		n += tasks
	}
	return n - float64(len(regexp.MustCompile(`TASK \[Require `).FindAllString(s.output, -1)))
}

// distant returns a server as it is seen through a relay that delays each byte by half a round trip.
func distant(b *testing.B, server *testbed.SSHD) *testbed.SSHD {
	listener, err := net.Listen("tcp", server.Host+":0")
	must(b, err)
	b.Cleanup(func() { listener.Close() })
	address := net.JoinHostPort(server.Host, strconv.Itoa(server.Port))
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", address); err == nil {
				go delay(upstream, client)
				go delay(client, upstream)
			}
		}
	}()
	port := listener.Addr().(*net.TCPAddr).Port
	return &testbed.SSHD{Host: server.Host, Port: port, User: server.User, KeyFile: server.KeyFile, Config: server.Config}
}

func delay(to io.WriteCloser, from io.Reader) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1<<12)
	go func() {
		defer close(pieces)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			pieces <- piece{slices.Clone(buffer[:n]), time.Now().Add(roundTrip / 2)}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // a side that has left ends the other's reads too
	}
	to.Close()
}
