package command

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

type getent struct {
	Database string  `arg:"database,required" doc:"The database, such as passwd, group or hosts."`
	Key      *string `arg:"key" doc:"The entry to look up. Without one, all are returned."`
	Service  *string `arg:"service" doc:"The one service to ask, such as files."`
	Split    *string `arg:"split" doc:"What separates the fields. The default is a colon for the account databases, else blanks."`
	FailKey  bool    `arg:"fail_key" default:"true" doc:"Fail where the key is not found."`
}

func (g getent) Query(task *module.Task) error {
	if g.Split != nil && *g.Split == "" {
		return fail.Errorf("Invalid split value. The value must be a non-empty string")
	}
	cmd := process.Command("getent", process.Option("-s", g.Service), "--", g.Database, g.Key)
	out, err := task.Host.Query(cmd)
	if err != nil {
		return err
	}
	entries := &value.Dict{}
	switch out.Code {
	case 0:
		entries = g.parse(out.Stdout)
	case 1:
		return fail.Errorf("Missing arguments, or database unknown.")
	case 2:
		const msg = "One or more supplied key could not be found in the database."
		if g.FailKey {
			return fail.Errorf(msg)
		}
		entries.Put(value.Entry{Key: value.Of(g.Key)})
		task.Return("msg", msg)
	case 3:
		return fail.Errorf("Enumeration not supported on this database.")
	default:
		return out.Failf("Unexpected failure!")
	}
	task.Return("ansible_facts", value.DictOf("getent_"+g.Database, entries))
	return nil
}

// parse gives each key its fields, or a list of those where it has several lines.
func (g getent) parse(table string) *value.Dict {
	if g.Split == nil && slices.Contains([]string{"passwd", "shadow", "group", "gshadow"}, g.Database) {
		g.Split = new(":")
	}
	entries, records := &value.Dict{}, map[string][][]string{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if g.Split != nil {
			fields = strings.Split(strings.TrimSuffix(line, "\n"), *g.Split)
		}
		if len(fields) == 0 {
			continue
		}
		key := fields[0]
		if records[key] = append(records[key], fields[1:]); len(records[key]) == 1 {
			entries.Set(key, fields[1:])
		}
	}
	for key, several := range records {
		if len(several) > 1 {
			entries.Set(key, several)
		}
	}
	return entries
}
