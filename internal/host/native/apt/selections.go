package apt

import "github.com/muster/muster/internal/host/module"

type selections struct {
	Name      string `arg:"name,required" doc:"The package."`
	Selection string `arg:"selection,required" choices:"install,hold,deinstall,purge" doc:"What dpkg should do with it from now on."`
}

func (s selections) Read(host *module.Reader) (string, error) {
	db, err := ReadDatabase(host)
	p, known := db[db.key(s.Name)]
	if err == nil && !known {
		err = module.Failf("Failed to find package '%s' to perform selection '%s'.", s.Name, s.Selection)
	}
	return p.Selection, err
}

func (s selections) Compare(have string) ([]module.Difference, error) {
	return module.Attribute("selection", have, &s.Selection, module.Command("dpkg", "--set-selections").WithStdin(s.Name+" "+s.Selection+"\n")), nil
}

func (s selections) Report(r *module.Report[string]) {
	r.Return("before", r.Before, "after", s.Selection)
}
