package runlock

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sockets = 32
	// answerTimeout is how long all the others together have to answer.
	answerTimeout = time.Second
	maxAnswer     = 512
)

// prefix holds the identity of the root folder, since containers and chroots may share the machine's abstract sockets.
var prefix = sync.OnceValue(func() string {
	var root unix.Stat_t
	_ = unix.Stat("/", &root) // then all share one name
	return fmt.Sprintf("@muster-run/%d.%d/", root.Dev, root.Ino)
})

func address(slot int) unix.Sockaddr { return &unix.SockaddrUnix{Name: prefix() + strconv.Itoa(slot)} }

func newSocket() (int, error) {
	return unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
}

func claim(c Claim) (others []Other, err error) {
	listener, own, err := listen()
	if err != nil {
		return nil, err
	}
	if listener != nil {
		go answer(listener, c)
	}
	sibling, deadline := false, time.Now().Add(answerTimeout)
	for slot := 0; slot < sockets && err == nil; slot++ {
		var other *Other
		if slot != own {
			other, err = ask(slot, deadline)
		}
		if other != nil && other.Run == c.Run {
			sibling = true
		} else if other != nil {
			others = append(others, *other)
		}
	}
	if listener == nil && !sibling && len(others) == 0 { // every socket is taken, and none listens
		others = []Other{{UID: -1, PID: -1}}
	}
	// Many of a run's hosts may be this one machine. A lock must not depend on another helper's staying.
	if listener != nil && (err != nil || c.Alone && len(others) > 0 || !c.Alone && sibling && own > 1) {
		listener.Close()
	}
	return others, err
}

// listen takes the first free socket. Without one, it returns nil.
func listen() (_ *os.File, slot int, err error) {
	fd, err := newSocket()
	if err != nil {
		return nil, -1, err
	}
	for slot := range sockets {
		if err = unix.Bind(fd, address(slot)); err == nil {
			if err = unix.Listen(fd, unix.SOMAXCONN); err == nil {
				return os.NewFile(uintptr(fd), "presence"), slot, nil
			}
		}
		if !errors.Is(err, unix.EADDRINUSE) {
			unix.Close(fd)
			return nil, -1, err
		}
	}
	return nil, -1, unix.Close(fd)
}

func trusted(peer *unix.Ucred) bool { return peer.Uid == 0 || int(peer.Uid) == os.Geteuid() }

// answer tells whoever connects of the run, until the listener is closed.
func answer(listener *os.File, c Claim) {
	raw, err := listener.SyscallConn()
	for err == nil {
		err = raw.Read(func(fd uintptr) bool {
			conn, _, err := unix.Accept4(int(fd), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			if err != nil {
				return false
			}
			defer unix.Close(conn)
			text := c.Run + "\n"
			if peer, err := unix.GetsockoptUcred(conn, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil && trusted(peer) {
				text += c.Owner
			}
			_ = unix.Sendto(conn, []byte(text), unix.MSG_NOSIGNAL, nil) // it may have gone
			return true
		})
	}
}

// ask returns who listens on a socket, or nil.
func ask(slot int, deadline time.Time) (*Other, error) {
	fd, err := newSocket()
	if err != nil {
		return nil, err
	}
	other := &Other{UID: -1, PID: -1}
	if err := unix.Connect(fd, address(slot)); err != nil {
		if unix.Close(fd); errors.Is(err, unix.ECONNREFUSED) {
			return nil, nil
		} else if errors.Is(err, unix.EAGAIN) { // its queue is full
			return other, nil
		}
		return nil, err
	}
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	conn := os.NewFile(uintptr(fd), "presence")
	defer conn.Close()
	if err != nil {
		return nil, err
	}
	other.UID, other.PID = int64(peer.Uid), int64(peer.Pid)
	// However long the earlier ones took, one that answers at once is heard.
	_ = conn.SetReadDeadline(time.Now().Add(max(time.Until(deadline), answerTimeout/sockets))) // a socket can have one
	text, err := io.ReadAll(io.LimitReader(conn, maxAnswer))
	if errors.Is(err, unix.ECONNRESET) { // it has let go meanwhile
		return nil, nil
	}
	run, owner, _ := strings.Cut(string(text), "\n")
	if other.Run = run; trusted(peer) {
		other.Owner = owner
	}
	return other, nil
}
