package apt

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/native/conf"
	"github.com/muster/muster/internal/lang/value"
)

type divert struct {
	Path   string `arg:"path,required,path" doc:"The file that packages should not write."`
	State  string `arg:"state" choices:"absent,present" default:"present" doc:"Whether it should be diverted."`
	To     string `arg:"divert,path" doc:"Where their versions go. By default .distrib is added to the path."`
	Holder string `arg:"holder" doc:"The one package that still writes the path. By default none does."`
	Rename bool   `arg:"rename" default:"false" doc:"Move the file too, when the diversion is made or removed."`
	Force  bool   `arg:"force" default:"false" doc:"With rename, overwrite a file that is in the way."`
}

// A diversion that does not exist is the zero one.
type diversion struct{ to, holder string }

func (d divert) wanted() diversion {
	if d.State == "absent" {
		return diversion{}
	}
	return diversion{cmp.Or(d.To, d.Path+".distrib"), cmp.Or(d.Holder, "LOCAL")}
}

// Read has dpkg-divert rehearse a rename that would overwrite a file, so that check mode fails as the real run does.
func (d divert) Read(host *module.Reader) (diversion, error) {
	have, err := d.current(host)
	if commands := d.commands(have); err == nil && d.collides(have) && !d.Force {
		_, err = module.Succeeded(host.Query(module.Command("dpkg-divert", "--test", commands[0].Argv[1:])))
	}
	return have, err
}

// collides reports whether the file is to be moved to where another is.
func (d divert) collides(have diversion) bool {
	want := d.wanted()
	return d.Rename && (have.to == "") != (want.to == "") && present(d.Path) && present(cmp.Or(have.to, want.to))
}

func (d divert) current(host *module.Reader) (diversion, error) {
	f, err := conf.Read(host, "/var/lib/dpkg/diversions")
	if err != nil {
		return diversion{}, err
	}
	for entry := range slices.Chunk(f.Lines(), 3) {
		if len(entry) == 3 && entry[0] == d.Path {
			return diversion{entry[1], cmp.Or(strings.TrimPrefix(entry[2], ":"), "LOCAL")}, nil
		}
	}
	return diversion{}, nil
}

func (d divert) commands(have diversion) (commands []module.Cmd) {
	want := d.wanted()
	rename := module.Either(d.Rename && (have.to == "" || want.to == ""), "--rename", "--no-rename")
	if have.to != "" && have != want {
		commands = append(commands, module.Command("dpkg-divert", rename, "--remove", d.Path))
	}
	if want.to != "" && have != want {
		holder := []string{"--package", want.holder}
		if want.holder == "LOCAL" {
			holder = []string{"--local"}
		}
		commands = append(commands, module.Command("dpkg-divert", rename, holder, "--divert", want.to, "--add", d.Path))
	}
	return commands
}

func (d divert) Compare(have diversion) ([]module.Difference, error) {
	want := d.wanted()
	from, to := cmp.Or(have.to, d.Path), cmp.Or(want.to, d.Path)
	updating := have.to != "" && want.to != ""
	return module.Together(module.Func(func(host *module.Host) error {
		if d.Force && d.collides(have) {
			if err := os.Remove(to); err != nil {
				return err
			}
		}
		messages := []string{}
		for _, c := range d.commands(have) {
			out, err := module.Succeeded(host.Run(c))
			if err != nil {
				return err
			}
			messages = append(messages, strings.TrimSpace(out))
		}
		host.Return("messages", messages)
		if updating && present(from) && !present(to) {
			return os.Rename(from, to) // or dpkg would lose track of the file
		}
		return nil
	}), module.Attribute("divert", have.to, &want.to, nil), module.Attribute("holder", have.holder, &want.holder, nil)), nil
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (d divert) Report(r *module.Report[diversion]) {
	result, commands := value.DictOf("path", d.Path, "state", d.State, "divert", nil, "holder", nil), []string{}
	if want := d.wanted(); want.to != "" {
		result.Update(value.DictOf("divert", want.to, "holder", want.holder))
	}
	for _, c := range d.commands(r.Before) {
		commands = append(commands, c.String())
	}
	r.Return("diversion", result, "commands", commands)
	if !r.Changed() || r.CheckMode() {
		r.Return("messages", []string{})
	}
}
