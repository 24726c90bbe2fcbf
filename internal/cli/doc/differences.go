package doc

import (
	_ "embed" // for differences
	"slices"
	"strings"
)

//go:embed differences.md
var differences string

// Differences lists how a native module differs from Ansible's: the items under each heading that names it.
func Differences(module string) (listed []string) {
	named := false
	for line := range strings.SplitSeq(differences, "\n") {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			named = slices.Contains(strings.Split(heading, ", "), module)
		} else if item, ok := strings.CutPrefix(line, "- "); ok && named {
			listed = append(listed, item)
		}
	}
	return listed
}
