package connection

import (
	"context"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// dialAttempts are the logins that are under way.
type dialAttempts struct {
	mu       sync.Mutex
	attempts map[*attempt]struct{}
	// left, if set, is closed when the next one ends.
	left chan struct{}
}

type attempt struct {
	door  func() door
	peers []*attempt // those that were under way as it began, or as it failed
	ended chan struct{}
	ok    bool
}

// maxAtDoor is one less than the logins at which sshd's MaxStartups starts to turn some away, by default.
const maxAtDoor = 9

// join begins an attempt. A polite one first waits until there is room at its door.
func (t *dialAttempts) join(ctx context.Context, e Endpoint, polite bool) (*attempt, error) {
	a := &attempt{door: sync.OnceValue(e.door), ended: make(chan struct{})}
	t.mu.Lock()
	defer t.mu.Unlock()
	for seen := map[*attempt]bool{}; ; {
		a.peers = slices.Collect(maps.Keys(t.attempts))
		if !polite || len(a.peers) < maxAtDoor {
			break
		}
		unseen := slices.DeleteFunc(slices.Clone(a.peers), func(peer *attempt) bool { _, known := seen[peer]; return known })
		ahead := slices.DeleteFunc(slices.Clone(a.peers), func(peer *attempt) bool { return !seen[peer] })
		if len(ahead)+len(unseen) < maxAtDoor {
			break
		}
		if t.left == nil {
			t.left = make(chan struct{})
		}
		left := t.left
		t.mu.Unlock()
		for _, peer := range unseen { // which may have to ask ssh
			seen[peer] = peer.door() == a.door()
		}
		if len(unseen) == 0 {
			select {
			case <-left:
			case <-ctx.Done():
			}
		}
		if t.mu.Lock(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	t.attempts[a] = struct{}{}
	return a, nil
}

func (t *dialAttempts) leave(a *attempt, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.attempts, a)
	if a.ok = ok; ok {
		a.peers = nil
	} else {
		a.peers = slices.AppendSeq(a.peers, maps.Keys(t.attempts))
	}
	if close(a.ended); t.left != nil {
		close(t.left)
		t.left = nil
	}
}

// crowdedOut tells a jump host that is full from one that refuses us, which under ssh -q look the same: the first lets
// another login through meanwhile.
func (a *attempt) crowdedOut(ctx context.Context) bool {
	for _, peer := range a.peers {
		select {
		case <-peer.ended:
		case <-ctx.Done():
			return false
		}
		if peer.ok && a.door().proxy != "" && peer.door() == a.door() {
			return true
		}
	}
	return false
}

// A door is the first server that a login comes to: a ProxyCommand or ProxyJump, or else an address.
type door struct{ proxy, address string }

// door asks ssh, since that may be set anywhere.
func (e Endpoint) door() door {
	if e.Connection != SSH {
		return door{address: e.Connection}
	}
	var d door
	config, _ := e.askSSH(context.Background(), "-G") // one that cannot say has the same door as any other such
	for line := range strings.Lines(config) {
		switch setting, _, _ := strings.Cut(line, " "); setting {
		case "proxycommand", "proxyjump":
			return door{proxy: line}
		case "hostname", "port":
			d.address += line
		}
	}
	return d
}

// askSSH runs ssh with arguments under which it logs in nowhere.
func (e Endpoint) askSSH(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	out, err := e.sshCommand(ctx, args...).Output()
	return string(out), err
}

func (e Endpoint) sshCommand(ctx context.Context, args ...string) *exec.Cmd {
	argv := slices.Concat(e.ssh(), args, []string{e.Host})
	return exec.CommandContext(ctx, argv[0], argv[1:]...)
}
