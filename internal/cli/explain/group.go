package explain

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Group is what is known of one variable on the hosts of a group.
type Group struct {
	Group    string `json:"group"`
	Variable string `json:"variable"`
	// Answers has one for each set of hosts that agree in all, the largest first.
	Answers []*Answer `json:"answers"`
}

// Fold puts the answers of a group's hosts together.
func Fold(group, variable string, answers []*Answer) *Group {
	g, alike := &Group{Group: group, Variable: variable}, map[string]*Answer{}
	for _, a := range answers {
		story, _ := json.Marshal(a.Plays) // it holds only text, numbers and valid JSON
		if alike[string(story)] == nil {
			alike[string(story)] = &Answer{Variable: a.Variable, Plays: a.Plays, Hint: a.Hint}
			g.Answers = append(g.Answers, alike[string(story)])
		}
		alike[string(story)].Hosts = append(alike[string(story)].Hosts, a.Host)
	}
	slices.SortStableFunc(g.Answers, func(a, b *Answer) int { return cmp.Compare(len(b.Hosts), len(a.Hosts)) })
	return g
}

// Defined reports whether anything defines the variable, for any of the hosts.
func (g *Group) Defined() bool { return slices.ContainsFunc(g.Answers, (*Answer).Defined) }

// Text lays the answers out for people.
func (g *Group) Text() string {
	texts := make([]string, len(g.Answers))
	for i, a := range g.Answers {
		texts[i] = a.Text()
	}
	return strings.Join(texts, "\n\n")
}
