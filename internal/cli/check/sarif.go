package check

import (
	"net/url"
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/run/review"
)

type rule struct {
	id      review.Kind
	summary string
}

func rules() []rule {
	return []rule{
		{review.Structure, "A playbook, a task or a file of variables cannot be read."},
		{review.Module, "A module does not exist, or cannot run here."},
		{review.Parameter, "A module has no such parameter."},
		{review.Argument, "An argument is missing, of the wrong type, not among the choices, or at odds with another."},
		{review.Handler, "No handler answers a notification."},
		{review.File, "A file, a template or a file of tasks is missing."},
		{review.Role, "A role is missing."},
		{review.Template, "A template or a condition does not parse."},
		{review.Plugin, "A filter, a test or a lookup does not exist."},
		{Hosts, "A play's pattern matches no host and no group."},
		{Tags, "No task has a tag that was asked for."},
		{Undefined, "A variable is read, and nothing defines it."},
		{Notice, "A run would warn of this too."},
	}
}

type object = map[string]any

// SARIF returns the findings as a log of SARIF 2.1.0.
func (r *Report) SARIF() any {
	const root = "%SRCROOT%"
	described, results, all := []object{}, []object{}, rules()
	for _, rule := range all {
		described = append(described, object{"id": rule.id, "shortDescription": object{"text": rule.summary}})
	}
	for _, f := range r.Findings() {
		result := object{
			"ruleId": f.Rule, "ruleIndex": slices.IndexFunc(all, func(r rule) bool { return r.id == f.Rule }),
			"level": f.Level, "message": object{"text": diag.Join(f.Message, f.Hint, ". ")},
		}
		if results = append(results, result); f.File == "" {
			continue
		}
		file := object{"uri": (&url.URL{Path: f.File}).String(), "uriBaseId": root}
		if filepath.IsAbs(f.File) {
			file = object{"uri": fileURL(f.File)}
		}
		region := object{"startLine": max(f.Line, 1)}
		if f.Column > 0 {
			region["startColumn"] = f.Column
		}
		result["locations"] = []object{{"physicalLocation": object{"artifactLocation": file, "region": region}}}
	}
	return object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json", "version": "2.1.0",
		"runs": []object{{
			"tool":               object{"driver": object{"name": "muster", "version": version.Muster(), "rules": described}},
			"originalUriBaseIds": object{root: object{"uri": fileURL(r.dir)}},
			"columnKind":         "unicodeCodePoints",
			"results":            results,
		}},
	}
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }
