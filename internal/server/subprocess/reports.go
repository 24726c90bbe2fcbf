package subprocess

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/service"
)

// checkRequired refuses the reports that no playbook could satisfy, before anything has run.
func checkRequired(required map[string]json.RawMessage) error {
	for _, name := range slices.Sorted(maps.Keys(required)) {
		err := playbook.CheckVariableName(name, diag.Pos{}) // set_stats takes no other
		if err == nil {
			_, err = compile(required[name])
		}
		if err != nil {
			return refusal(service.InvalidRequest, stageRequest, "The report %q cannot be required: %v", name, err)
		}
	}
	return nil
}

// collectReports picks the required reports out of what set_stats gathered. The error, which may quote them, is for the
// record alone.
func collectReports(required map[string]json.RawMessage, stats *value.Dict, targets []string, masker mask.Masker) (ipc.Reports, error) {
	reports := ipc.Reports{Valid: map[string]json.RawMessage{}, Problems: map[string]service.ReportProblem{}}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(required)) {
		problem, err := service.ReportMissing, errors.New("no set_stats published it")
		var text json.RawMessage
		if report, found := published(stats, name, targets); found {
			text, problem, err = checkReport(report, required[name], masker)
		}
		if err == nil {
			reports.Valid[name] = text
			continue
		}
		reports.Problems[name] = problem
		errs = append(errs, fmt.Errorf("The report %s is %s: %w", name, problem, err))
	}
	return reports, errors.Join(errs...)
}

// published returns the run's figure of that name, or else a dict of those that targets published with per_host.
func published(stats *value.Dict, name string, targets []string) (any, bool) {
	if report, found := stats.Dict(event.WholeRun).Get(name); found {
		return report, true
	}
	byHost := &value.Dict{}
	for _, host := range targets {
		if report, found := stats.Dict(host).Get(name); found {
			byHost.Set(host, report)
		}
	}
	return byHost, byHost.Len() > 0
}

// checkReport masks before it validates, so that what a client gets is what fits the schema.
func checkReport(report any, schemaText json.RawMessage, masker mask.Masker) (json.RawMessage, service.ReportProblem, error) {
	plain, err := value.ParseJSON(value.JSON(report, value.JSONStyle{}))
	if err != nil {
		return nil, service.ReportInvalid, err
	}
	text, err := json.Marshal(json.RawMessage(value.JSON(masker.Value(plain), value.JSONStyle{Unicode: true})))
	if len(text) > service.MaxReportSize {
		return nil, service.ReportTooLarge, fmt.Errorf("it has %d bytes, and may have %d", len(text), service.MaxReportSize)
	}
	var instance any
	if err == nil {
		err = json.Unmarshal(text, &instance)
	}
	if err != nil {
		return nil, service.ReportInvalid, err
	}
	schema, err := compile(schemaText)
	if err == nil {
		err = schema.Validate(instance)
	}
	return text, service.ReportInvalid, err
}
