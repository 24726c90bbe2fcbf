package record

import (
	"database/sql"
	"maps"
	"slices"
)

// Route is one way by which a run that can be undone reached a machine: its host, or a delegate of that. It leads to the
// account whose journal has what was changed that way.
type Route struct {
	Number     int    `json:"number"`
	Host       string `json:"host"`
	Machine    string `json:"machine"`
	Connection string `json:"connection"`
	// Withheld says that Address, Port, User, KeyFile and BecomeUser are left out, since one of them is a secret.
	Withheld     bool   `json:"withheld,omitempty"`
	Address      string `json:"address,omitempty"`
	Port         int    `json:"port,omitempty"`
	User         string `json:"user,omitempty"`
	KeyFile      string `json:"key_file,omitempty"`
	BecomeMethod string `json:"become_method,omitempty"`
	BecomeUser   string `json:"become_user,omitempty"`
	Kept         Kept   `json:"kept,omitempty"`
}

// Kept is whether a route has left anything in a journal.
type Kept string

// What may be known of that.
const (
	KeptUnknown Kept = ""
	KeptNothing Kept = "nothing"
	KeptSome    Kept = "some"
	// KeptNoJournal is a route of the slow way, on which tasks may have acted.
	KeptNoJournal Kept = "no journal"
)

// Remember adds routes, or replaces those of the same numbers.
func (r *Run) Remember(routes ...Route) error {
	return r.store.named(r.store.write(survivesCrash, func(tx session) error { return remember(tx, r.seq, routes) }))
}

func remember(tx session, run int64, routes []Route) error {
	latest := map[int][]any{} // a statement may change a row only once
	for _, route := range routes {
		latest[route.Number] = []any{run, route.Number, asJSON{route}}
	}
	return tx.insert("INSERT INTO routes (run, number, route)", slices.Collect(maps.Values(latest)), "ON CONFLICT (run, number) DO UPDATE SET route = excluded.route")
}

// Routes returns those of a run, in the order in which it first took them.
func (s *Store) Routes(run *Info) (routes []Route, err error) {
	err = s.db.each(func(rows *sql.Rows) error {
		routes = append(routes, Route{})
		return rows.Scan(asJSON{&routes[len(routes)-1]})
	}, "SELECT route FROM routes WHERE run = ? ORDER BY number", run.seq)
	return routes, s.named(err)
}
