package page

import (
	"encoding/json"
	"net/http"
	"time"
)

// Plan is a plan that may wait to be applied.
type Plan struct {
	ID string `json:"id"`
	// Report is in the JSON of package planreport. It is nil where there is no such plan, or no longer.
	Report   json.RawMessage `json:"report,omitempty"`
	Playbook string          `json:"playbook,omitempty"`
	Flags    []string        `json:"flags,omitempty"`
	// Failed and Spent say why it cannot be applied.
	Failed bool `json:"failed,omitempty"`
	Spent  bool `json:"spent,omitempty"`

	// These are of a schedule's plan. It lacks the hosts that are LeftOut.
	Schedule string    `json:"schedule,omitempty"`
	Made     time.Time `json:"made,omitzero"`
	LeftOut  []string  `json:"left_out,omitempty"`

	// Approver names the viewer, if they are one. AnyApprover says that the server has one.
	Approver    string `json:"approver,omitempty"`
	AnyApprover bool   `json:"any_approver,omitempty"`
}

// ServePlan sends the page of a plan, which belongs at /plans/ID. Its button posts JSON to /plans/ID/apply.
func ServePlan(w http.ResponseWriter, plan Plan) error {
	data, err := json.Marshal(plan) // which escapes <, so nothing in it can end its element
	if err != nil {
		return err
	}
	html, policy := fleetDocument(escapeControls(data))
	status := http.StatusOK
	if plan.Report == nil {
		status = http.StatusNotFound
	}
	sendPage(w, status, html, policy)
	return nil
}
