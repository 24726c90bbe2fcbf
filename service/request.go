package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// The limits of a request.
const (
	MaxRequestSize = 1 << 20  // bytes, as JSON
	MaxReports     = 16       // reports that one request may require
	MaxReportSize  = 64 << 10 // bytes of each report, as JSON
)

// Request says what to run, and where. Paths are relative to [Service.Dir].
type Request struct {
	Playbook string `json:"playbook"`
	// Inventory lists files, folders or scripts. If it is empty, the project's settings choose.
	Inventory []string `json:"inventory,omitempty"`
	// Targets are exact host names, never patterns or groups, and results keep their order. A list that is empty but not
	// nil is an [EmptySelection]. With neither Targets nor Limit, the targets are all hosts that some play selects.
	Targets []string `json:"targets,omitzero"`
	// Limit is a host pattern, as for --limit. It cannot be given with Targets.
	Limit string `json:"limit,omitempty"`
	// Variables override all others, as extra variables do. They are data: no text in them is ever a template.
	Variables Variables `json:"variables,omitempty"`
	// SecretVariables are variables too. Their text is masked in records, reports and messages.
	SecretVariables Variables `json:"secret_variables,omitempty"`
	Tags            []string  `json:"tags,omitempty"`
	SkipTags        []string  `json:"skip_tags,omitempty"`
	// Check asks for check mode.
	Check bool `json:"check,omitempty"`
	// Reports gives the JSON Schema of each report that the playbook must publish, by the name that set_stats gives it.
	Reports map[string]json.RawMessage `json:"reports,omitempty"`
}

// UnmarshalJSON refuses unknown fields, since a misspelt "check" or "targets" would otherwise widen a run. For the
// same reason it refuses a selection that is there and says nothing, as a client's unset variable leaves it.
func (r *Request) UnmarshalJSON(data []byte) error {
	type fields Request
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var given struct{ Targets, Limit json.RawMessage }
	if err := cmp.Or(decoder.Decode((*fields)(r)), json.Unmarshal(data, &given)); err != nil {
		return err
	}
	if (given.Targets != nil || given.Limit != nil) && r.Targets == nil && r.Limit == "" {
		return errors.New(`"targets" or "limit" is null or empty; leave both out to select every host`)
	}
	return nil
}

// Variables holds, by name, any values that encoding/json can write.
type Variables map[string]any

// UnmarshalJSON keeps each value as a [json.RawMessage], so that numbers and the order of keys stay exact.
func (v *Variables) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*v = make(Variables, len(raw))
	for name, value := range raw {
		(*v)[name] = value
	}
	return nil
}

// Validate finds the faults of a request that can be seen without the project, as [Service.Review] does first.
func (r *Request) Validate() error {
	if err := r.validate(); err != nil {
		return err
	}
	return nil
}

// validate finds the faults that can be seen without the project.
func (r *Request) validate() *ServiceError {
	invalid := func(format string, args ...any) *ServiceError {
		return refusal(InvalidRequest, "request", format, args...)
	}
	encoded, err := json.Marshal(r)
	switch {
	case err != nil:
		return invalid("The request cannot be written as JSON: %v.", err)
	case len(encoded) > MaxRequestSize:
		return refusal(RequestTooLarge, "request", "The request has %d bytes, and may have %d.", len(encoded), MaxRequestSize)
	case r.Playbook == "":
		return invalid("The request names no playbook.")
	case r.Targets != nil && r.Limit != "":
		return invalid("A request has targets or a limit, not both.")
	case strings.Contains(r.Limit, "@"):
		return invalid("A limit cannot read a file. Give the hosts as targets.")
	case r.Targets != nil && len(r.Targets) == 0:
		return refusal(EmptySelection, "selection", "The list of targets is empty.")
	case r.Limit != "" && strings.TrimSpace(strings.NewReplacer(",", "", ":", "").Replace(r.Limit)) == "":
		return refusal(EmptySelection, "selection", "The limit names no host.")
	case len(r.Reports) > MaxReports:
		return invalid("The request requires %d reports, and may require %d.", len(r.Reports), MaxReports)
	}
	for name := range r.SecretVariables {
		if _, both := r.Variables[name]; both {
			return invalid("The variable %q is given both as secret and as not.", name)
		}
	}
	named := make(map[string]bool, len(r.Targets))
	for _, name := range r.Targets {
		if named[name] {
			return refusal(DuplicateTarget, "selection", "The target %q is named twice.", name)
		}
		named[name] = true
	}
	return nil
}
