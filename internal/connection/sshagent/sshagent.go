// Package sshagent lets ssh log in with a key that is held in a variable. The key goes to an agent through its socket,
// and only its public half is ever in a file.
package sshagent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Auto in the place of a socket asks for an agent of the run's own.
const Auto = "auto"

// patience is how long an agent may take to start, or to answer.
const patience = 10 * time.Second

// Agent is the agent of one run. Its methods may be called at the same time.
type Agent struct {
	// Socket is where it listens.
	Socket string

	dir      string
	lifetime time.Duration
	stop     func()

	mu   sync.Mutex
	keys map[secret]*key
}

type secret struct{ pem, passphrase string }

type key struct {
	private any
	public  ssh.PublicKey
	file    string
	err     error
	added   time.Time // zero unless this run has added it
}

// Open finds the agent at a socket or, for [Auto], starts the program. It forgets keys after their lifetime, if that is not zero.
func Open(ctx context.Context, socket, program string, lifetime time.Duration) (*Agent, error) {
	dir, err := os.MkdirTemp("", "muster-")
	if err != nil {
		return nil, err
	}
	a := &Agent{Socket: socket, dir: dir, lifetime: lifetime, stop: func() {}, keys: map[secret]*key{}}
	if socket == Auto {
		a.Socket = filepath.Join(dir, "agent")
		err = a.start(ctx, program)
	}
	if err == nil {
		err = a.talk(func(agent.Agent, []*agent.Key) error { return nil })
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// keeper is the command that the agent is started for. It ends the agent when its input ends, so that the keys do not
// outlive muster even if that is killed.
const keeper = `trap '' HUP INT TERM; echo ready; read -r _; kill "$SSH_AGENT_PID"; rm -rf -- "$0"`

func (a *Agent) start(ctx context.Context, program string) error {
	cmd := exec.Command(program, "-a", a.Socket, "/bin/sh", "-c", keeper, a.dir)
	var said strings.Builder
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	life, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("could not start %s: %w", program, err)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { out.Close() })()
	a.stop = func() {
		life.Close()
		_ = cmd.Wait() // it has nothing more to say
	}
	if line, _ := bufio.NewReader(io.LimitReader(out, 1024)).ReadString('\n'); line != "ready\n" {
		_ = cmd.Process.Kill() // it may have ended
		a.stop()
		return fmt.Errorf("%s did not start as OpenSSH's ssh-agent does: %s", program, cmp.Or(strings.TrimSpace(line+said.String()), "it said nothing"))
	}
	return nil
}

// Close ends the run's own agent. Another keeps the keys for their lifetime, since other runs may be using them.
func (a *Agent) Close() {
	a.stop()
	os.RemoveAll(a.dir)
}

// talk connects to the agent, and hands do the keys that it holds.
func (a *Agent) talk(do func(agent.Agent, []*agent.Key) error) error {
	conn, err := net.DialTimeout("unix", a.Socket, patience)
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(patience)) // it fails only on a closed socket
		var held []*agent.Key
		client := agent.NewClient(conn)
		if held, err = client.List(); err == nil {
			return do(client, held)
		}
	}
	return fmt.Errorf("no ssh agent answers at %s: %w", a.Socket, err)
}

// Offer sees to it that the agent holds a key, and returns the file by which ssh can name it.
func (a *Agent) Offer(pem, passphrase string) (file string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	k := a.keys[secret{pem, passphrase}]
	if k == nil {
		k = &key{file: filepath.Join(a.dir, fmt.Sprintf("%d.pub", len(a.keys)))}
		a.keys[secret{pem, passphrase}], k.err = k, k.read(pem, passphrase)
	}
	if k.err != nil {
		return "", k.err
	}
	return k.file, a.talk(func(client agent.Agent, held []*agent.Key) error {
		expiring := a.lifetime > 0 && !k.added.IsZero() && time.Since(k.added) > a.lifetime/2
		if !expiring && slices.ContainsFunc(held, func(h *agent.Key) bool { return bytes.Equal(h.Blob, k.public.Marshal()) }) {
			return nil // and it keeps the constraints under which its owner added it
		}
		k.added = time.Now()
		if err := client.Add(agent.AddedKey{PrivateKey: k.private, Comment: "added by muster", LifetimeSecs: uint32(a.lifetime.Seconds())}); err != nil {
			return fmt.Errorf("the ssh agent at %s did not take it: %w", a.Socket, err)
		}
		return nil
	})
}

func (k *key) read(pem, passphrase string) (err error) {
	text := []byte(strings.TrimSpace(strings.TrimPrefix(pem, "\ufeff")) + "\n")
	k.private, err = ssh.ParseRawPrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && passphrase == "" {
		return errors.New("it is encrypted, and ansible_private_key_passphrase is not set")
	} else if locked {
		k.private, err = ssh.ParseRawPrivateKeyWithPassphrase(text, []byte(passphrase))
	}
	if err != nil {
		return fmt.Errorf("it cannot be read as a private key in OpenSSH's format or PEM: %w", err)
	}
	signer, err := ssh.NewSignerFromKey(k.private)
	if err != nil {
		return err
	}
	k.public = signer.PublicKey()
	return os.WriteFile(k.file, ssh.MarshalAuthorizedKey(k.public), 0o600)
}
