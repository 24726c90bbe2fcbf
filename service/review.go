package service

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/run/ipc"
)

// Review is what a request would do, worked out without contacting a host. It can be saved as JSON and executed by
// another process. It cannot be edited: its ID vouches for the rest.
type Review struct {
	// ID is new for each review, even of the same request. One ID has at most one run.
	ID string `json:"id"`
	// Request is as it was given. A review's JSON leaves out the secret variables: after reading one, put them back here.
	Request Request `json:"request"`
	// SecretNames lists the secret variables, in alphabetical order. A review pins their names and not their values.
	SecretNames []string `json:"secret_names,omitempty"`
	// Targets are the only hosts that plays will run on, in the order that results keep.
	Targets []string       `json:"targets"`
	Plays   []ReviewedPlay `json:"plays"`
	// Sources are the files and folders that Digest covers, along with the request. The first is ".", the project.
	Sources []string `json:"sources"`
	Digest  string   `json:"digest"`
	// Warnings are about things that stop nothing, such as a task that will fail if it is reached.
	Warnings []string `json:"warnings,omitempty"`
}

// ReviewedPlay is one play, with the targets that it selects before any task has run.
type ReviewedPlay struct {
	// Name is as written, with any template unevaluated. A play with no name goes by its hosts.
	Name    string         `json:"name"`
	Targets []string       `json:"targets"`
	Tasks   []ReviewedTask `json:"tasks"`
}

// ReviewedTask is a task or a handler that the tags select. Its conditions may yet skip it.
type ReviewedTask struct {
	// Name and Action are as written.
	Name    string   `json:"name"`
	Action  string   `json:"action"`
	Role    string   `json:"role,omitempty"`
	Tags    []string `json:"tags,omitempty"`
	Handler bool     `json:"handler,omitempty"`
}

// MarshalJSON leaves out the secret variables, so that a review can be shown and kept.
func (r Review) MarshalJSON() ([]byte, error) {
	type fields Review
	r.Request.SecretVariables = nil
	return json.Marshal(fields(r))
}

// seal gives a review its ID: a random part, and a checksum that catches an edited review. That is no signature:
// whoever can execute a review can also make one.
func (r *Review) seal() { r.ID = r.sealedID(strings.ToLower(rand.Text())) }

func (r Review) sealedID(random string) string {
	r.ID = random
	return random + "-" + ipc.Fingerprint(r)[:16]
}

func (r *Review) validate() *ServiceError {
	if r == nil {
		return refusal(InvalidReview, "request", "There is no review.")
	}
	if random, _, _ := strings.Cut(r.ID, "-"); r.ID != r.sealedID(random) {
		return refusal(InvalidReview, "request", "This is not a review as it was returned. Review the request again.")
	}
	if !slices.Equal(r.SecretNames, slices.Sorted(maps.Keys(r.Request.SecretVariables))) {
		return refusal(InvalidReview, "request", "The review's request must have exactly the secret variables %q. Its JSON leaves them out: put them back.", r.SecretNames)
	}
	return r.Request.validate()
}
