package packages

import (
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

func (d dnfRun) list() error {
	find := d.listPackages
	if d.List == "repos" || d.List == "repositories" {
		find = d.listRepositories
	}
	results, err := find()
	if err != nil {
		return err
	}
	if d.stages.Return("msg", "", "results", value.ListOf(results)); d.five() {
		d.stages.Return("rc", 0)
	}
	return nil
}

func (d dnfRun) listRepositories() (results []*value.Dict, err error) {
	out, err := process.Succeeded(d.stages.Host.Query(d.command("-q", "repolist")))
	for line := range strings.Lines(out) {
		if id, _, _ := strings.Cut(line, " "); !strings.HasPrefix(line, "repo id") {
			results = append(results, value.DictOf("repoid", id, "state", "enabled"))
		}
	}
	if d.five() {
		results = append(results, value.DictOf("repoid", "@System", "state", "enabled"))
	}
	return results, err
}

func (d dnfRun) listPackages() (results []*value.Dict, err error) {
	queries := [][]string{{"--installed", d.List}, {"--available", d.List}}
	switch d.List {
	case "installed", "available":
		queries = [][]string{{"--" + d.List}}
	case "updates", "upgrades":
		queries = [][]string{{"--upgrades"}}
	}
	for _, query := range queries {
		rows, err := table(d.stages.Host, d.command("-q", "repoquery", "--qf", "%{name} %{arch} %{epoch} %{release} %{version} %{repoid}\n", query),
			"name", "arch", "epoch", "release", "version", "repo")
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			full := d.fullName(r)
			r.Update(value.DictOf("envra", full, "nevra", full, "yumstate", module.Either(query[0] == "--installed", "installed", "available")))
		}
		results = append(results, rows...)
	}
	return results, nil
}

// fullName puts the epoch first, or under dnf5 before the version and only where there is one.
func (d dnfRun) fullName(row *value.Dict) string {
	field := func(name string) string { return value.Str(row.At(name)) }
	version := field("version") + "-" + field("release")
	if d.five() {
		return transactionRow{name: field("name"), arch: field("arch"), version: field("epoch") + ":" + version}.String()
	}
	return field("epoch") + ":" + field("name") + "-" + version + "." + field("arch")
}
