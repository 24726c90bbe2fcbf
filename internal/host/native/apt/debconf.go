package apt

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

type debconf struct {
	Name     string `arg:"name,required" aliases:"pkg" doc:"The package that asks the question."`
	Question string `arg:"question" aliases:"selection,setting" doc:"The question. Without one, the task only returns the current answers."`
	Type     string `arg:"vtype" choices:"boolean,error,multiselect,note,password,seen,select,string,text,title" doc:"The question's type."`
	Value    any    `arg:"value" aliases:"answer" doc:"The answer. For multiselect it may be a list."`
	Unseen   bool   `arg:"unseen" default:"false" doc:"Leave the question marked as not yet asked."`
}

func (debconf) Rules() param.Rules {
	return param.Rules{Together: [][]string{{"question", "vtype", "value"}}}
}

type answers struct {
	all    *value.Dict
	secret string // the answer to a question of type password, which all leaves out
}

func (d debconf) Read(task *module.Task) (have answers, err error) {
	if strings.HasPrefix(d.Name, "-") || strings.ContainsAny(d.Name+d.Question, " \n") || strings.Contains(d.answer(), "\n") {
		return have, fail.Errorf("A package and a question must each be one word, and an answer one line.")
	}
	if d.Question != "" && d.Value == nil {
		return have, fail.Errorf("when supplying a question you must supply a valid vtype and value")
	}
	if d.Type == "password" {
		task.Hide(d.answer())
		ask := process.Command("debconf-communicate", d.Name).WithStdin("GET " + d.Question + "\n")
		ask.InTurn = true
		out, err := task.Host.Query(ask)
		if err != nil {
			return have, err
		}
		have.secret = strings.TrimSuffix(strings.TrimPrefix(out.Stdout, "0 "), "\n")
	}
	out, err := process.Succeeded(task.Host.Query(process.Command("debconf-show", d.Name)))
	have.all = &value.Dict{}
	for line := range strings.Lines(out) {
		question, answer, _ := strings.Cut(line, ":")
		have.all.Set(strings.Trim(question, "* "), strings.TrimSpace(answer))
	}
	return have, err
}

func (d debconf) answer() string {
	switch d.Type {
	case "boolean":
		return strings.ToLower(value.Str(d.Value))
	case "multiselect":
		return strings.Join(value.Strings(d.Value), ", ")
	}
	return value.Str(d.Value)
}

func sortedChoices(answer string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(answer, ", ")), ", ")
}

func (d debconf) Compare(have answers) ([]module.Difference, error) {
	set := act.Run{Cmd: process.Command("debconf-set-selections", process.Flag("-u", d.Unseen)).
		WithStdin(strings.Join([]string{d.Name, d.Question, d.Type, d.answer()}, " ") + "\n")}
	old, asked := have.all.At(d.Question).(string)
	_, inAnyOrder := d.Value.(*value.List) // text is taken as it is
	switch {
	case d.Question == "", d.Type == "password" && have.secret == d.answer():
		return nil, nil
	case d.Type == "password":
		return module.Needs(d.Question+" answered", set), nil
	case !asked:
		return []module.Difference{{What: d.Question, Before: "", After: d.answer(), Action: set}}, nil
	case d.Type == "multiselect" && inAnyOrder && sortedChoices(old) == sortedChoices(d.answer()):
		return nil, nil
	}
	return module.Attribute(d.Question, old, new(d.answer()), set), nil
}

func (d debconf) Report(r *module.Report[answers]) {
	if !r.Changed() {
		r.Return("msg", "", "current", r.Before.all)
		return
	}
	previous := r.Before.all.Clone()
	if old, known := previous.Get(d.Question); known {
		previous = value.DictOf(d.Question, old)
	} else {
		previous.Set(d.Question, "")
	}
	r.Return("msg", "", "current", value.DictOf(d.Question, d.answer()), "previous", previous)
}
