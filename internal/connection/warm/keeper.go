package warm

import (
	"bufio"
	"cmp"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/interrupt"
)

// flag is the first argument of a keeper. Its time and its socket's path follow.
const flag = "--muster-warm"

// A keeper's first descriptor is its socket, and each login's two follow.
const socketFD = 3

// Wanted reports whether this program was started to be a keeper, which [Main] is.
func Wanted() bool { return len(os.Args) == 4 && os.Args[1] == flag }

// Main is the whole of a keeper. It returns the exit status.
func Main() int {
	path := os.Args[3]
	defer os.Remove(filepath.Dir(path)) // unless another is there
	defer os.Remove(path)
	var logins []Login
	limit, _ := time.ParseDuration(os.Args[2]) // Keep wrote it
	listener, err := net.FileListener(os.NewFile(socketFD, path))
	if err != nil || json.NewDecoder(os.Stdin).Decode(&logins) != nil {
		return 1
	}
	places := map[string]int{}
	for i, l := range logins {
		places[l.Key], places[cmp.Or(l.Shortcut, l.Key)] = i, i
	}
	ctx, stop := interrupt.Context()
	defer stop()
	// The wall clock goes on while a laptop sleeps, and a timer does not.
	end := time.Now().Round(0).Add(limit)
	go func() {
		for time.Until(end) > 0 && interrupt.Sleep(ctx, min(time.Until(end), time.Second)) == nil {
			continue
		}
		listener.Close()
	}()
	for len(places) > 0 {
		conn, err := listener.Accept()
		if err != nil {
			break
		}
		_ = conn.SetDeadline(time.Now().Add(patience)) // it is open
		line, _ := bufio.NewReader(conn).ReadString('\n')
		if i, kept := places[strings.TrimSuffix(line, "\n")]; kept {
			input := socketFD + 1 + 2*i
			text, _ := json.Marshal(logins[i])                                                      // it is plain data
			_, _, _ = conn.(*net.UnixConn).WriteMsgUnix(text, unix.UnixRights(input, input+1), nil) // or the login ends here
			unix.Close(input)
			unix.Close(input + 1)
			delete(places, logins[i].Key)
			delete(places, logins[i].Shortcut)
		}
		conn.Close()
	}
	return 0
}
