package testbed

import "testing"

func TestPostgresKeepsWhatWasCommittedOverARestart(t *testing.T) {
	p := StartPostgres(t, "work_mem=5MB")
	url := p.NewDatabase(t)
	p.SQL(t, url, "CREATE TABLE t AS SELECT 7 AS n")
	p.Restart(t)
	if got := p.SQL(t, url, "SELECT n, current_setting('work_mem') FROM t"); got != "7|5MB" {
		t.Errorf("got %q", got)
	}
}
