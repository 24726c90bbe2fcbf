package module

import (
	"slices"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Difference is one way in which the host is not as declared.
type Difference struct {
	// What is the attribute that differs, with its two values. With both nil it is a plain fact, such as "created".
	What          string
	Before, After any
	// Subject names the thing that differs, such as a path, where a task concerns several.
	Subject string
	// Diff, if set, is shown under --diff in place of the two values. It is called only then, before any action.
	Diff func() *value.Dict
	// Action removes the difference. It is nil where the action of a later difference does.
	Action act.Action
	// Quiet says that Ansible does not count it as a change, as with a reload of systemd. The result still says that the
	// task acted.
	Quiet bool
	// ReadAgain says that more may come to light once it is removed.
	ReadAgain bool
}

// Needs is the difference that a plain fact describes, such as "restarted".
func Needs(what string, action act.Action) []Difference {
	return []Difference{{What: what, Action: action}}
}

// Created is the difference of something that should exist and does not.
func Created(action act.Action) []Difference { return Needs("created", action) }

// Removed is the difference of something that exists and should not.
func Removed(action act.Action) []Difference { return Needs("removed", action) }

// Attribute compares one attribute. A nil want was not declared, and so never differs.
func Attribute[T comparable](name string, have T, want *T, action act.Action) []Difference {
	if want == nil || have == *want {
		return nil
	}
	return []Difference{{What: name, Before: have, After: *want, Action: action}}
}

// Together gives differences that have no actions of their own one action that removes them all.
func Together(action act.Action, differences ...[]Difference) []Difference {
	var all []Difference
	for _, some := range differences {
		all = append(all, some...)
	}
	if len(all) > 0 {
		all[len(all)-1].Action = action
	}
	return all
}

// TextDiff returns a [Difference.Diff] that shows two texts under a heading.
func TextDiff(header, before, after string) func() *value.Dict {
	return func() *value.Dict {
		return value.DictOf("before", before, "after", after, "before_header", header, "after_header", header)
	}
}

func (d Difference) change() taskresult.Change {
	text := func(v any) string {
		if v = value.Of(v); v == nil {
			return ""
		}
		return value.Str(v)
	}
	c := taskresult.Change{What: d.What, Before: text(d.Before), After: text(d.After)}
	if d.Subject != "" {
		c.What = d.Subject + ": " + d.What
	}
	return c
}

// diffOf returns the entries of Ansible's diff: one for each text, and one for the attributes of each subject.
func diffOf(differences []Difference) []*value.Dict {
	var entries []*value.Dict
	bySubject := map[string]*value.Dict{}
	for _, d := range differences {
		if d.Quiet {
			continue
		}
		if d.Diff != nil {
			entries = append(entries, d.Diff())
			continue
		}
		switch d.What {
		case "created":
			d.What, d.Before, d.After = "state", "absent", "present"
		case "removed":
			d.What, d.Before, d.After = "state", "present", "absent"
		}
		if d.Before == nil && d.After == nil {
			continue
		}
		entry := bySubject[d.Subject]
		if entry == nil {
			entry = value.DictOf("before", &value.Dict{}, "after", &value.Dict{})
			if d.Subject != "" {
				entry.Update(value.DictOf("before_header", d.Subject, "after_header", d.Subject))
			}
			bySubject[d.Subject], entries = entry, append(entries, entry)
		}
		entry.Dict("before").Set(d.What, d.Before)
		entry.Dict("after").Set(d.What, d.After)
	}
	return entries
}

// About says which of several things some differences concern.
func About(subject string, differences []Difference) []Difference {
	for i := range differences {
		differences[i].Subject = subject
	}
	return differences
}

// Then returns differences with one more step after the last one's action.
func Then(differences []Difference, action act.Action) []Difference {
	if len(differences) > 0 {
		last := &differences[len(differences)-1]
		last.Action = act.Steps{last.Action, action}
	}
	return differences
}

// First returns differences with one more step before their first action.
func First(action act.Action, differences []Difference) []Difference {
	if i := slices.IndexFunc(differences, func(d Difference) bool { return d.Action != nil }); i >= 0 {
		differences[i].Action = act.Steps{action, differences[i].Action}
	}
	return differences
}

// Quietly marks differences as [Difference.Quiet].
func Quietly(differences []Difference) []Difference {
	for i := range differences {
		differences[i].Quiet = true
	}
	return differences
}

// Either returns one of two words for a condition, such as the two forms of a flag.
func Either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
