package service

import (
	"testing"

	"github.com/muster/muster/internal/lang/value"
)

// What changes a service is tested in e2e/system.

func TestParseShow(t *testing.T) {
	got := value.Repr(parseShow("Description={open\nExecStart={ argv[]=sh -c a\nId=b ; }\nId=x.service\n"))
	if want := `{'Description': '{open', 'ExecStart': '{ argv[]=sh -c a\nId=b ; }', 'Id': 'x.service'}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVerb(t *testing.T) {
	for state, want := range map[string][2]string{
		"started": {"start", ""}, "stopped": {"", "stop"}, "restarted": {"start", "restart"}, "reloaded": {"start", "reload"},
	} {
		if g := (goal{State: &state}); [2]string{g.verb(false), g.verb(true)} != want {
			t.Errorf("%s gives %q when stopped and %q when running", state, g.verb(false), g.verb(true))
		}
	}
}
