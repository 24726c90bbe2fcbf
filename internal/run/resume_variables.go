package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/exit"
)

// restoreVariables gives the inputs a run's variables again, under those that are added. It asks for the ones that were
// withheld, and refuses where it can neither know nor ask.
func restoreVariables(ctx context.Context, o *Operator, was record.Request, command string, added []string, in *Inputs) error {
	supplied, anyFile := suppliedNames(added)
	var unknown []string
	in.Variables = &value.Dict{}
	for _, v := range was.Variables {
		missing := slices.DeleteFunc(slices.Clone(v.Names), func(name string) bool {
			return supplied.any || supplied.known[name] || name == unreadVariables && len(added) > 0
		})
		switch {
		case v.File != "" && v.Stamp != "" && v.Stamp == filestamp.Text(userfile.Expand(v.File, os.LookupEnv)), v.Text != "" && !v.Data:
			in.ExtraVars = append(in.ExtraVars, v.String())
		case v.File != "" && len(v.Names) == 0 && !anyFile:
			unknown = append(unknown, "those in "+v.File+", which has changed")
		case len(missing) == 0:
		case v.File != "":
			unknown = append(unknown, fmt.Sprintf("%s (%s has changed or is gone)", console.Listed(missing), v.File))
		case missing[0] == unreadVariables:
			unknown = append(unknown, "its extra variables, which it never came to read")
		case v.Text != "":
			data, err := value.ParseJSON(v.Text)
			if err != nil {
				return err
			}
			d, _ := data.(*value.Dict)
			in.Variables.Update(d)
		case v.Structured || !o.Interactive():
			unknown = append(unknown, missing[0]+" (withheld, since it may be a secret)")
		default:
			typed, err := o.Ask(ctx, "Value of "+missing[0]+": ", false)
			if err != nil {
				return err
			}
			in.Variables.Update(value.DictOf(missing[0], typed).From(value.SecretOrigin))
		}
	}
	if len(unknown) > 0 {
		return exit.With(exit.Options, diag.Errorf("", diag.Pos{}, "The old values of some variables are not known: %s.", strings.Join(unknown, "; ")).
			WithHint("Give them again: "+command+" -e ..."))
	}
	in.ExtraVars = append(in.ExtraVars, added...)
	return nil
}

// suppliedNames returns the variables that some -e define. A file that is encrypted, or can be read only once, is taken
// on trust: it may define any.
func suppliedNames(texts []string) (names nameSet, anyFile bool) {
	names.known = map[string]bool{}
	for _, text := range texts {
		file, isFile := strings.CutPrefix(text, "@")
		anyFile, file = anyFile || isFile, userfile.Expand(file, os.LookupEnv)
		if isFile && (filestamp.Text(file) == "" || userfile.Encrypted(file)) {
			names.any = true
			continue
		}
		dicts, _ := ExtraVars(&userfile.Loader{}, []string{text}) // opening the run says what is wrong with it
		for _, d := range dicts {
			for name := range d.All() {
				names.known[name] = true
			}
		}
	}
	return names, anyFile
}

type nameSet struct {
	known map[string]bool
	any   bool
}
