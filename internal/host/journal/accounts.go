package journal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// accounts is a table of users or of groups, which has its lines in these files of /etc. They are put back as they
// stood: no tool can give a password its age back, or be sure to do nothing more than it is asked.
type accounts []string

// lines returns none for a file that is missing, or that only root could change.
func (a accounts) lines(host inspect.Reader, i int) ([]string, error) {
	text, err := host.ReadFile("/etc/" + a[i])
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return slices.Collect(strings.Lines(text)), err
}

func column(line string, n int) string { return fields(strings.Split(line, ":")).at(n) }

// read gives each account its lines of each file. The row with no name has the order of the names in each.
func (a accounts) read(host *inspect.Local, _ string) (rows, error) {
	found, orders := map[string][]string{}, make([]string, len(a))
	for i := range a {
		lines, err := a.lines(host, i)
		if err != nil {
			return nil, err
		}
		names := make([]string, len(lines))
		for n, line := range lines {
			if names[n] = column(line, 0); found[names[n]] == nil {
				found[names[n]] = make([]string, len(a))
			}
			found[names[n]][i] += line
		}
		orders[i] = pack(names...)
	}
	r := rows{}
	for name, lines := range found {
		r[name] = pack(lines...)
	}
	r[""] = pack(orders...)
	return r, nil
}

func (accounts) describe(s *step) string { return s.verb() }

func (a accounts) halfway(s *step, now string) bool {
	for i := range a {
		if line := unpack(now).at(i); line != unpack(s.before).at(i) && line != unpack(s.after).at(i) {
			return false
		}
	}
	return true
}

// lock takes the lock of lckpwdf(3), which shadow's programs and PAM take too.
func (accounts) lock() (func(), error) {
	f, err := os.OpenFile("/etc/.pwd.lock", os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = await(context.Background(), 15*time.Second, func() error { return unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}) })
	if err != nil {
		f.Close()
		return nil, errors.New("another program has locked the accounts")
	}
	return func() { f.Close() }, nil
}

func (a accounts) restore(host *inspect.Local, steps []*step) error {
	for _, s := range steps {
		if err := a.clash(host, s); err != nil {
			return err
		}
	}
	for i := range a {
		old, err := a.lines(host, i)
		lines := slices.Clone(old)
		for _, s := range steps {
			lines = withAccount(lines, s.name, unpack(s.before).at(i), unpack(unpack(s.context).at(i)))
		}
		if err == nil && !slices.Equal(old, lines) {
			err = rewrite(inspect.RealPath(host, "/etc/"+a[i]), strings.Join(lines, ""))
		}
		if err != nil {
			return err
		}
	}
	host.ForgetAccounts()
	for _, flush := range []process.Cmd{process.Command("nscd", "-i", a[0]), process.Command("sss_cache", "-E")} {
		if inspect.Which(host, flush.Argv[0]) != "" {
			_, _ = host.Query(flush) // its daemon need not be running
		}
	}
	return nil
}

// clash finds an account that has come to have the id of one that is to come back, or to need a group that is to go.
func (a accounts) clash(host inspect.Reader, s *step) error {
	was, is := column(unpack(s.before).at(0), 2), column(unpack(s.after).at(0), 2)
	if was == is {
		return nil
	}
	lines, err := a.lines(host, 0)
	for _, line := range lines {
		if name := column(line, 0); was != "" && column(line, 2) == was && !slices.Contains(unpack(unpack(s.context).at(0)), name) {
			return conflict("its id has been given to " + name + " since")
		}
	}
	if s.kind == kindGroup && was == "" && !slices.ContainsFunc(lines, func(l string) bool { return column(l, 2) == is && column(l, 0) != s.name }) {
		lines, err = accounts{"passwd"}.lines(host, 0)
		if i := slices.IndexFunc(lines, func(line string) bool { return column(line, 3) == is }); i >= 0 {
			return conflict("it is the group of " + column(lines[i], 0))
		}
	}
	return err
}

// withAccount puts an account's lines in the place of those that it has, or else behind the account that it once followed.
func withAccount(lines []string, name, wanted string, order []string) []string {
	of := func(name string) func(string) bool { return func(line string) bool { return column(line, 0) == name } }
	at := slices.IndexFunc(lines, of(name))
	for n := slices.Index(order, name) - 1; at < 0 && n >= 0; n-- {
		for i, line := range lines {
			if column(line, 0) == order[n] {
				at = i + 1
			}
		}
	}
	return slices.Insert(slices.DeleteFunc(lines, of(name)), max(at, 0), slices.Collect(strings.Lines(wanted))...)
}

// rewrite gives a file text that is on the disk before it is in place.
func rewrite(path, text string) error {
	p, err := enter(path)
	if err != nil {
		return err
	}
	defer p.release()
	now, err := p.read(nil)
	if err != nil {
		return err
	}
	want, staged := now, ".muster-"+p.name
	want.modified = time.Now().UnixNano()
	os.Remove(p.dir + staged) // of an undo that was killed
	return p.put(want, now, staged, source{write: func(f *os.File) error {
		_, err := f.WriteString(text)
		return cmp.Or(err, f.Sync())
	}})
}
