package apt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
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

type divertState struct {
	was diversion
	// from is where the file is and to where it belongs, each with whether something is there.
	from, to           string
	fromTaken, toTaken bool
}

// Read has dpkg-divert rehearse a rename that would overwrite a file, so that check mode fails as the real run does.
func (d divert) Read(task *module.Task) (have divertState, err error) {
	have.was, err = d.current(task)
	have.from, have.to = cmp.Or(have.was.to, d.Path), cmp.Or(d.wanted().to, d.Path)
	have.fromTaken, have.toTaken = inspect.Present(task.Host, have.from), inspect.Present(task.Host, have.to)
	if err == nil && d.collides(have) && !d.Force {
		_, err = process.Succeeded(task.Host.Query(process.Command("dpkg-divert", "--test", d.commands(have.was)[0].Argv[1:])))
	}
	return have, err
}

// collides reports whether the file is to be moved to where another is.
func (d divert) collides(have divertState) bool {
	return d.Rename && (have.was.to == "") != (d.wanted().to == "") && have.fromTaken && have.toTaken
}

func (d divert) current(task *module.Task) (diversion, error) {
	f, err := conf.Read(task, "/var/lib/dpkg/diversions")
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

func (d divert) commands(have diversion) (commands []process.Cmd) {
	want := d.wanted()
	rename := module.Either(d.Rename && (have.to == "" || want.to == ""), "--rename", "--no-rename")
	if have.to != "" && have != want {
		commands = append(commands, process.Command("dpkg-divert", rename, "--remove", d.Path))
	}
	if want.to != "" && have != want {
		holder := []string{"--package", want.holder}
		if want.holder == "LOCAL" {
			holder = []string{"--local"}
		}
		commands = append(commands, process.Command("dpkg-divert", rename, holder, "--divert", want.to, "--add", d.Path))
	}
	return commands
}

func (d divert) Compare(have divertState) ([]module.Difference, error) {
	want := d.wanted()
	var steps act.Steps
	if d.Force && d.collides(have) {
		steps = append(steps, act.Remove{Found: act.Found{Path: have.to}})
	}
	for _, c := range d.commands(have.was) {
		steps = append(steps, act.Run{Cmd: c})
	}
	if have.was.to != "" && want.to != "" && have.fromTaken && !have.toTaken {
		steps = append(steps, act.Rename{From: have.from, To: have.to}) // or dpkg would lose track of the file
	}
	return module.Together(steps, module.Attribute("divert", have.was.to, &want.to, nil), module.Attribute("holder", have.was.holder, &want.holder, nil)), nil
}

func (d divert) Report(r *module.Report[divertState]) {
	result, commands := value.DictOf("path", d.Path, "state", d.State, "divert", nil, "holder", nil), []string{}
	if want := d.wanted(); want.to != "" {
		result.Update(value.DictOf("divert", want.to, "holder", want.holder))
	}
	for _, c := range d.commands(r.Before.was) {
		commands = append(commands, c.String())
	}
	messages := []string{}
	for _, done := range r.Done() {
		messages = append(messages, strings.TrimSpace(done.Output.Stdout))
	}
	r.Return("diversion", result, "commands", commands, "messages", messages)
}
