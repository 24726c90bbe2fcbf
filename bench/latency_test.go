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

// at returns the same hosts, a round trip away.
func (f *fleet) at(b *testing.B, trip time.Duration) *fleet {
	far := &fleet{root: f.root, playbook: f.playbook}
	for _, server := range f.servers {
		far.servers = append(far.servers, distant(b, server, trip))
	}
	return far
}

// BenchmarkDistant is [BenchmarkConverged] for hosts that are 50 ms away.
func BenchmarkDistant(b *testing.B) {
	startFleet(b, *size).at(b, roundTrip).race(b, defaults(), func() {}).wantConverged(b, *size)
}

// BenchmarkTrips counts the round trips of a converged run, as the time that a link of 100 ms adds to it: those of a bare
// login, those that muster adds to gather facts, and those of the tasks.
func BenchmarkTrips(b *testing.B) {
	const trip = 100 * time.Millisecond
	near, ours := startFleet(b, 1), muster(b)
	ours.run(b, near.args(b)...)
	var whole, facts, login [2]samples
	fleets := []*fleet{near, near.at(b, trip)}
	for b.Loop() {
		for i, f := range fleets {
			whole[i] = append(whole[i], ours.run(b, f.args(b)...))
			facts[i] = append(facts[i], ours.run(b, append(f.args(b), "--tags", "none")...))
			login[i] = append(login[i], f.logIn(b))
		}
	}
	trips := func(s [2]samples) float64 { return (s[1].median().seconds - s[0].median().seconds) / trip.Seconds() }
	typical := whole[1].median()
	typical.report(b)
	b.ReportMetric(trips(login), "trips/login")
	b.ReportMetric(trips(facts)-trips(login), "trips/start")
	b.ReportMetric((remoteTasks(b, typical)-1)/(trips(whole)-trips(facts)), "tasks/trip")
}

// remoteTasks reads how many tasks asked the host. The workload's one assert, which is judged, does not.
func remoteTasks(b *testing.B, s sample) (n float64) {
	counts := regexp.MustCompile(`(\d+) verified, (\d+) judged, (\d+) only claimed`).FindStringSubmatch(s.output)
	for _, count := range counts[1:] {
		tasks, err := strconv.ParseFloat(count, 64)
		must(b, err)
		n += tasks
	}
	return n - 1
}

// BenchmarkWide times a hundred hosts that are 50 ms away with forks not set, beside a fork for each, and beside five.
func BenchmarkWide(b *testing.B) {
	const hosts = 100
	f, ours := startFleet(b, hosts).at(b, roundTrip), muster(b)
	ours.run(b, f.args(b)...)
	var unset, all samples
	for b.Loop() {
		unset, all = append(unset, ours.run(b, f.plainArgs(b)...)), append(all, ours.run(b, f.args(b)...))
	}
	typical := unset.median()
	typical.wantConverged(b, hosts)
	typical.report(b)
	typical.beside(b, "100-forks", all.median())
	typical.beside(b, "5-forks", ours.run(b, append(f.plainArgs(b), "-f", "5")...))
}

// distant returns a server as it is seen through a relay that delays each byte by half a round trip.
func distant(b *testing.B, server *testbed.SSHD, trip time.Duration) *testbed.SSHD {
	listener, err := net.Listen("tcp", server.Host+":0")
	must(b, err)
	b.Cleanup(func() { listener.Close() })
	address := net.JoinHostPort(server.Host, strconv.Itoa(server.Port))
	dialer := net.Dialer{LocalAddr: ownAddress(b)}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			time.AfterFunc(trip, func() { // TCP's handshake
				if upstream, err := dialer.Dial("tcp", address); err == nil {
					go delay(upstream, client, trip/2)
					go delay(client, upstream, trip/2)
				}
			})
		}
	}()
	port := listener.Addr().(*net.TCPAddr).Port
	return &testbed.SSHD{Host: server.Host, Port: port, User: server.User, KeyFile: server.KeyFile, Config: server.Config}
}

// ownAddress is one of this machine's other than loopback, so that a server sees a client from a network.
func ownAddress(b *testing.B) net.Addr {
	addresses, err := net.InterfaceAddrs()
	must(b, err)
	for _, a := range addresses {
		if network, ok := a.(*net.IPNet); ok && network.IP.To4() != nil && !network.IP.IsLoopback() {
			return &net.TCPAddr{IP: network.IP}
		}
	}
	b.Skip("this machine has no address but loopback")
	return nil
}

func delay(to io.WriteCloser, from io.Reader, by time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1<<12)
	go func() {
		defer close(pieces)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			pieces <- piece{slices.Clone(buffer[:n]), time.Now().Add(by)}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // a side that has left ends the other's reads too
	}
	to.Close()
}
