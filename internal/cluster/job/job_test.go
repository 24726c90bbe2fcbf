package job

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/progress"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/testbed"
)

func TestEachPathOfARequest(t *testing.T) {
	r := run.Request{Playbooks: []string{"site.yml"}, ModulePaths: []string{"a:b"}, Inputs: run.Inputs{
		Inventories: []string{"hosts", "one,two"}, ExtraVars: []string{"@vars,1.yml", "mail=me@there"}, Limit: "web,@retry",
	}}
	EachPath(&r, func(path string) string { return "<" + path + ">" })
	if got := fmt.Sprint(r.Playbooks, r.ModulePaths, r.Inventories, r.ExtraVars, r.Limit); got != "[<site.yml>] [<a>:<b>] [<hosts> one,two] [@<vars,1.yml> mail=me@there]web,@<retry>" {
		t.Error(got)
	}
}

func TestTheClientsSettingsStandBetweenDefaultsAndPaths(t *testing.T) {
	j := &Job{Dir: "/p", Environment: Environment{Defaults: []string{"A=default"}, Env: []string{"A=client"}, Paths: map[string]PathList{"A": {[]string{"/x", "/y"}, ":"}}}}
	if got := j.Environ([]string{"A=worker"}, "/r"); !slices.Equal(got, []string{"A=default", "A=worker", "A=client", "PWD=/r/p", "A=/r/x:/r/y"}) {
		t.Error(got)
	}
}

func TestALostAttemptIsCutOffAndItsUnstartedWorkMoves(t *testing.T) {
	ctx, url := t.Context(), testbed.StartPostgres(t).NewDatabase(t)
	db := jinja.Must(exchange.New(jinja.Must(pgx.ParseConfig(url)), exchange.Key{}))
	defer db.Close()
	if err := db.Prepare(ctx); err != nil {
		t.Fatal(err)
	}
	topic := db.Topic("run")
	settle := func(attempt int) flow.Outcome {
		return jinja.Must(Settle(ctx, topic, flow.Loss{Attempt: flow.Attempt{Input: flow.Input{Run: "run"}, Number: attempt}}, url))
	}
	start := func(attempt int, host string) error {
		log, targets := progress.NewLog(ctx, topic, attempt), []string{"a", "b"}
		for _, e := range []progress.Entry{{Review: &progress.Review{}}, {Launch: true, Targets: targets}, {Started: host}} {
			log.Add(e)
		}
		return log.Commit()
	}
	if settle(1) != (flow.Outcome{}) || start(1, "a") == nil {
		t.Fatal("an attempt that was given up has ended the run, or launched it")
	}
	jinja.Must(Claim(ctx, topic, AttemptPart(2)))
	if err := start(2, "a"); err != nil || !jinja.Must(Withdraw(ctx, topic)) {
		t.Fatalf("the second did not launch, or was withdrawn after that: %v", err)
	}
	if outcome := settle(2); outcome.Ended || !outcome.Launched || start(3, "b") != nil {
		t.Fatalf("the host that had not started does not move: %+v", outcome)
	}
	for range 2 {
		if outcome := settle(3); !outcome.Ended || outcome.Targets.Indeterminate != 2 {
			t.Fatalf("got %+v", outcome)
		}
	}
}

func TestWhichVariablesAreUnshared(t *testing.T) {
	j := &Job{Environment: Environment{Env: []string{"SENT=1"}, Unset: []string{"UNSET"}, Workers: []string{"THEIRS"}, Withheld: map[string]string{}}}
	for _, pair := range []string{"SAME=1", "OTHER=1", "CLIENTS=1", "THEIRS=1", "PWD=/"} {
		j.Withheld[nameOf(pair)] = Fingerprint(pair)
	}
	got := j.Unshared([]string{"SAME=1", "OTHER=2", "WORKERS=1", "SENT=2", "UNSET=2", "THEIRS=2", "OWN=1"}, []string{"OWN"})
	if fmt.Sprint(got) != "map[CLIENTS:true OTHER:true WORKERS:false]" {
		t.Error(got)
	}
}
