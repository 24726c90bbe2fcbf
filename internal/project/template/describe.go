package template

import (
	_ "embed" // for summaries
	"slices"
	"strings"

	"github.com/muster/muster/internal/project/collection"
)

// summaries has a line for each native plugin: its kind, its names, a colon, and what it does.
//
//go:embed summaries.txt
var summaries string

// Names lists the native plugins by their full names, in order.
func Names(kind Kind) []string {
	var names []string
	for _, f := range natives(kind) {
		names = append(names, f.Collection+"."+f.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Describe returns what a native plugin does, and its parameters as Python would declare them. Both are empty where
// there is no such plugin.
func Describe(kind Kind, name string) (summary, header string) {
	f := native(kind, name)
	if f == nil {
		return "", ""
	}
	name = collection.Short(f.Collection + "." + f.Name)
	for line := range strings.Lines(summaries) {
		head, text, _ := strings.Cut(line, ": ")
		if words := strings.Fields(head); words[0] == string(kind) && slices.Contains(words[1:], name) {
			summary = strings.TrimSpace(text)
		}
	}
	return summary, f.Header()
}
