package apt

import (
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
)

type selections struct {
	Name      string `arg:"name,required" doc:"The package."`
	Selection string `arg:"selection,required" choices:"install,hold,deinstall,purge" doc:"What dpkg should do with it from now on."`
}

func (s selections) Read(task *module.Task) (string, error) {
	db, err := ReadDatabase(task.Host)
	p, known := db[db.key(s.Name)]
	if err == nil && !known {
		err = fail.Errorf("Failed to find package '%s' to perform selection '%s'.", s.Name, s.Selection)
	}
	return p.Selection, err
}

func (s selections) Compare(have string) ([]module.Difference, error) {
	return module.Attribute("selection", have, &s.Selection, act.Run{Cmd: process.Command("dpkg", "--set-selections").WithStdin(s.Name + " " + s.Selection + "\n")}), nil
}

func (s selections) Report(r *module.Report[string]) {
	r.Return("before", r.Before, "after", s.Selection)
}
