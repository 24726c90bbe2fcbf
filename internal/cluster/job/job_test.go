package job

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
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
	j := &Job{Dir: "/p", Defaults: []string{"A=default"}, Env: []string{"A=client"}, Paths: map[string]PathList{"A": {[]string{"/x", "/y"}, ":"}}}
	if got := j.Environ([]string{"A=worker"}, "/r"); !slices.Equal(got, []string{"A=default", "A=worker", "A=client", "PWD=/r/p", "A=/r/x:/r/y"}) {
		t.Error(got)
	}
}

func TestAnAttemptEitherLaunchesOrIsRepeated(t *testing.T) {
	ctx, url := t.Context(), testbed.StartPostgres(t).NewDatabase(t)
	db := jinja.Must(exchange.New(jinja.Must(pgx.ParseConfig(url)), exchange.Key{}))
	defer db.Close()
	if err := db.Prepare(ctx); err != nil {
		t.Fatal(err)
	}
	topic, targets := db.Topic("run"), []string{"a", "b"}
	settle := func(attempt int) *Ending {
		return jinja.Must(Settle(ctx, topic, flow.Loss{Attempt: flow.Attempt{Input: flow.Input{Run: "run"}, Number: attempt}}, url))
	}
	if settle(1) != nil || Launch(ctx, topic, 1, targets) == nil {
		t.Fatal("an attempt that was given up has ended the run, or launched it")
	}
	if err := Launch(ctx, topic, 2, targets); err != nil || !jinja.Must(Withdraw(ctx, topic)) {
		t.Fatalf("the second did not launch, or was withdrawn after that: %v", err)
	}
	for range 2 {
		if ending := settle(2); ending == nil || ending.Result.TargetSummary.Indeterminate != 2 {
			t.Fatalf("got %+v", ending)
		}
	}
}
