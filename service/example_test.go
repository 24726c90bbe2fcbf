package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/muster/muster/service"
)

func Example() {
	ctx := context.Background()
	svc := service.Service{Dir: "testdata/project"}

	review, err := svc.Review(ctx, service.Request{Playbook: "site.yml", Variables: service.Variables{"release": "2.0"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("about to run on", review.Targets)

	run, err := svc.Execute(ctx, review)
	if err != nil {
		log.Fatal(err)
	}
	result, err := run.Wait()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, "at", result.Stage)
	for _, target := range result.Targets {
		fmt.Println(target.Host, target.Outcome)
	}
	// Output:
	// about to run on [web1 web2]
	// failed at execution
	// web1 successful
	// web2 failed
}

func ExampleRun_Events() {
	ctx := context.Background()
	svc := service.Service{Dir: "testdata/project"}
	review, err := svc.Review(ctx, service.Request{
		Playbook:  "site.yml",
		Targets:   []string{"web1"},
		Variables: service.Variables{"release": "2.0"},
		Reports:   map[string]json.RawMessage{"deployed": []byte(`{"type": "object", "required": ["release"]}`)},
	})
	if err != nil {
		log.Fatal(err)
	}
	run, err := svc.Execute(ctx, review)
	if err != nil {
		log.Fatal(err)
	}
	for e := range run.Events(ctx, service.Detail, 0) {
		switch e.Type {
		case service.EventHost:
			fmt.Printf("%s: %s %s\n", e.Task.Name, e.Host.Name, e.Host.State)
		case service.EventResult:
			fmt.Printf("%s %s\n", e.Result.Status, e.Result.Reports["deployed"])
		}
	}
	// Output:
	// Check that there is room: web1 ok
	// Say what was deployed: web1 ok
	// succeeded {"release":"2.0"}
}

func ExampleServiceError() {
	svc := service.Service{Dir: "testdata/project"}
	_, err := svc.Review(context.Background(), service.Request{Playbook: "site.yml", Targets: []string{"web1", "db1"}})
	if refusal, ok := errors.AsType[*service.ServiceError](err); ok {
		fmt.Println(refusal.Code, "at", refusal.Stage)
	}
	// Output: unknown_target at selection
}
