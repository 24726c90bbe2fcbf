package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
)

// list answers --syntax-check, --list-hosts, --list-tasks and --list-tags.
func (a *app) list(run *engine.Engine, playbooks []*playbook.Playbook, f *playbookFlags) error {
	for _, pb := range playbooks {
		a.display.Print("", "\nplaybook: "+pb.Path)
		for i, play := range pb.Plays {
			if !f.listHosts && !f.listTasks && !f.listTags {
				break
			}
			text, err := listPlay(run, play, i+1, f)
			if err != nil {
				return err
			}
			a.display.Print("", text)
		}
	}
	return nil
}

func listPlay(run *engine.Engine, play *playbook.Play, number int, f *playbookFlags) (string, error) {
	plan, err := run.Plan(play)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n  play #%d (%s): %s\tTAGS: [%s]\n", number, strings.Join(plan.Patterns, ","), plan.Name, strings.Join(plan.Tags, ","))
	if f.listHosts {
		fmt.Fprintf(&text, "    pattern: %s\n    hosts (%d):\n", value.Repr(value.Of(plan.Patterns)), len(plan.Hosts))
		for _, host := range plan.Hosts {
			text.WriteString("      " + host + "\n")
		}
	}
	if f.listTasks {
		text.WriteString("    tasks:\n")
	}
	var all []string
	err = run.Review(play, func(t *engine.Reviewed) {
		if !t.Selected || t.Included || t.Handler || t.Recovery {
			return
		}
		if all = append(all, t.Tags...); f.listTasks {
			title := t.Task.Action
			if t.Name() != "" {
				title = t.Title(t.Name())
			}
			fmt.Fprintf(&text, "      %s\tTAGS: [%s]\n", title, strings.Join(t.Tags, ", "))
		}
	})
	if f.listTags {
		slices.Sort(all)
		fmt.Fprintf(&text, "      TASK TAGS: [%s]\n", strings.Join(slices.Compact(all), ", "))
	}
	return text.String(), err
}
