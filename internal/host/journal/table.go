package journal

import (
	"maps"
	"slices"

	"github.com/muster/muster/internal/host/module/inspect"
)

// The kinds of step. Those from kindUser on are tables.
const (
	kindFile       = "file"
	kindAttributes = "attributes"

	kindLost    = "lost"
	kindHandler = "handler"
	kindRestart = "restart"
	kindRefresh = "refresh"

	kindUser    = "user"
	kindGroup   = "group"
	kindPackage = "package"
	kindRPM     = "rpm package"
	kindPacman  = "pacman package"
	kindPython  = "pip package"
	kindService = "service"
	kindUnit    = "unit"
	kindCrontab = "crontab"
	kindSysctl  = "sysctl"
	kindMount   = "mount"
	kindSwitch  = "setting"
	kindChain   = "firewall chain"
)

func fileKind(content bool) string {
	if content {
		return kindFile
	}
	return kindAttributes
}

// rows are the states of named things, such as the version of each package. What is absent has none. The row with no
// name is not a thing, but what else a table needs to know in order to put one back.
type rows map[string]string

func (r rows) pack() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		pairs = append(pairs, name, r[name])
	}
	return pack(pairs...)
}

func unpackRows(text string) rows {
	r := rows{}
	for pairs := unpack(text); len(pairs) >= 2; pairs = pairs[2:] {
		r[pairs[0]] = pairs[1]
	}
	return r
}

// A table is a part of a host that is not a file, or not only one.
type table interface {
	// read returns the rows that how selects.
	read(host *inspect.Local, how string) (rows, error)
	// restore gives the subjects of some steps of one entry their earlier states.
	restore(host *inspect.Local, steps []*step) error
	// describe words what that does to one. It shows nothing that may be secret.
	describe(s *step) string
}

// A table may also have these.
type (
	// lockedTable keeps other programs out from before it is read until it has been restored.
	lockedTable interface {
		lock() (release func(), err error)
	}
	// fallibleTable says which steps cannot be taken back, and why.
	fallibleTable interface {
		lost(host *inspect.Local, steps []*step) map[*step]string
	}
	// gradualTable recognises what an undo that was cut short may have left.
	gradualTable interface {
		halfway(s *step, now string) bool
	}
)

// tableOf returns nil for a kind that is no table.
func tableOf(kind string) table {
	switch kind {
	case kindUser:
		return accounts{"passwd", "shadow", "subuid", "subgid"}
	case kindGroup:
		return accounts{"group", "gshadow"}
	case kindPackage:
		return debs{}
	case kindRPM:
		return rpms{}
	case kindPacman:
		return pacmanPackages{}
	case kindSwitch:
		return switches{}
	case kindPython:
		return pythonPackages{}
	case kindService:
		return services{}
	case kindUnit:
		return unitFiles{}
	case kindCrontab:
		return crontabs{}
	case kindSysctl:
		return sysctls{}
	case kindMount:
		return mounts{}
	case kindChain:
		return chains{}
	}
	return nil
}

type watchedTable struct {
	kind, how string
	// expected has what rows are to become, where the action says so.
	expected rows
}

func (w watchedTable) read(host *inspect.Local) (rows, error) {
	return tableOf(w.kind).read(host, w.how)
}

// verb words the return of something that may not have been there, or may no longer be.
func (s *step) verb() string {
	switch {
	case s.before == "":
		return "remove"
	case s.after == "" && !s.cutShort:
		return "bring back"
	}
	return "restore"
}
