package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
)

// list answers --syntax-check, --list-hosts, --list-tasks and --list-tags.
func (r *Run) list() error {
	if r.request.Adhoc != nil {
		return nil // its review has listed the hosts
	}
	wanted := r.request.List
	for _, pb := range r.Playbooks {
		r.operator.Display.Print("", "\nplaybook: "+pb.Path)
		for i, play := range pb.Plays {
			if !wanted.Hosts && !wanted.Tasks && !wanted.Tags {
				break
			}
			text, err := listPlay(r.Engine, play, i+1, wanted)
			if err != nil {
				return err
			}
			r.operator.Display.Print("", text)
		}
	}
	return nil
}

func listPlay(run *engine.Engine, play *playbook.Play, number int, wanted Listing) (string, error) {
	outline, err := run.Outline(play)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n  play #%d (%s): %s\tTAGS: [%s]\n", number, strings.Join(outline.Patterns, ","), outline.Name, strings.Join(outline.Tags, ","))
	if wanted.Hosts {
		fmt.Fprintf(&text, "    pattern: %s\n    hosts (%d):\n", value.Repr(value.Of(outline.Patterns)), len(outline.Hosts))
		for _, host := range outline.Hosts {
			text.WriteString("      " + host + "\n")
		}
	}
	if wanted.Tasks {
		text.WriteString("    tasks:\n")
	}
	var all []string
	err = run.Review(play, func(t *engine.Reviewed) {
		if !t.Selected || t.Included || t.Handler || t.Recovery {
			return
		}
		if all = append(all, t.Tags...); wanted.Tasks {
			title := t.Task.Action
			if t.Name() != "" {
				title = t.Title(t.Name())
			}
			fmt.Fprintf(&text, "      %s\tTAGS: [%s]\n", title, strings.Join(t.Tags, ", "))
		}
	})
	if wanted.Tags {
		slices.Sort(all)
		fmt.Fprintf(&text, "      TASK TAGS: [%s]\n", strings.Join(slices.Compact(all), ", "))
	}
	return text.String(), err
}
