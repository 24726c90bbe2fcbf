// Package warm keeps a run's logins open for the same user's next run.
//
// A run that ends hands the pipes of its logins to a keeper: muster again, in a session of its own, which does nothing but
// hold them. The next run takes those that it wants, and from then on they are its own. A keeper ends when it has none
// left, or when its time is up, which ends the logins.
package warm

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Login is the two ends of a stream.
type Login struct {
	Keys
	// Note is for whoever takes it.
	Note          string
	Input, Output *os.File `json:"-"`
}

// Keys say which tasks a login is for. It can be taken under either, and the second may be empty.
type Keys struct{ Key, Shortcut string }

// Close ends the login, unless someone else has it too.
func (l *Login) Close() {
	l.Input.Close()
	l.Output.Close()
}

// Dir is where a user's keepers listen.
func Dir() string {
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		return filepath.Join(dir, "muster-warm")
	}
	return filepath.Join(os.TempDir(), "muster-warm-"+strconv.Itoa(os.Getuid()))
}

// private returns an error unless a folder is this user's alone. Whoever else could put a socket there would be sent the
// next run's tasks, and whoever could reach one would have the logins.
func private(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of yours with mode 0700", dir)
	}
	return nil
}

// Keep hands logins to a new keeper, which is the program self. The caller still closes its own ends.
func Keep(self string, logins []*Login, limit time.Duration) error {
	listener, err := listen(Dir())
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	keeper := exec.Command(self, flag, limit.String(), listener.Addr().String())
	keeper.Dir, keeper.Env, keeper.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	keeper.ExtraFiles = []*os.File{socket}
	for _, l := range logins {
		keeper.ExtraFiles = append(keeper.ExtraFiles, l.Input, l.Output)
	}
	list, err := keeper.StdinPipe()
	if err == nil {
		err = keeper.Start()
	}
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	go keeper.Wait() //nolint:errcheck // it only spares a long-lived caller a zombie
	return errors.Join(json.NewEncoder(list).Encode(logins), list.Close())
}

func listen(dir string) (listener *net.UnixListener, err error) {
	for range 3 { // the last keeper removes the folder as it goes
		if err = os.Mkdir(dir, 0o700); err == nil || errors.Is(err, fs.ErrExist) {
			err = private(dir)
		}
		if err == nil {
			listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, rand.Text()[:12])})
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return listener, err
}

// patience is how long a keeper, or whoever asks it, may take.
const patience = 5 * time.Second

// Take returns the login that is kept under a key, or nil. A key is asked for only if there is a keeper.
func Take(key func() string) *Login {
	dir := Dir()
	if private(dir) != nil {
		return nil
	}
	keepers, _ := os.ReadDir(dir) // without them there is no login
	for _, keeper := range keepers {
		path := filepath.Join(dir, keeper.Name())
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
		if errors.Is(err, syscall.ECONNREFUSED) { // it was killed
			os.Remove(path)
		}
		if err != nil {
			continue
		}
		if l := ask(conn, key()); l != nil {
			return l
		}
	}
	return nil
}

func ask(conn *net.UnixConn, key string) *Login {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience)) // it is open
	_, _ = fmt.Fprintln(conn, key)                 // if no one reads it, no answer comes
	text, rights := make([]byte, 4096), make([]byte, unix.CmsgSpace(8))
	n, size, _, _, _ := conn.ReadMsgUnix(text, rights) // likewise
	messages, _ := unix.ParseSocketControlMessage(rights[:size])
	if len(messages) != 1 {
		return nil
	}
	ends, _ := unix.ParseUnixRights(&messages[0])
	if len(ends) != 2 { // this process has run out of descriptors
		for _, fd := range ends {
			unix.Close(fd)
		}
		return nil
	}
	l := &Login{Input: pipe(ends[0]), Output: pipe(ends[1])}
	_ = json.Unmarshal(text[:n], l) // only a keeper of this very build knows the key
	return l
}

// pipe returns a file that can be closed while it is being read.
func pipe(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // it is open
	return os.NewFile(uintptr(fd), "login")
}
