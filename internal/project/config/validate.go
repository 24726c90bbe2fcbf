package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
)

// UnknownKeys returns an error for each section and key of the file that no setting reads. A run ignores them without
// a word, as Ansible does, so this is where a misspelling shows.
func (c *Config) UnknownKeys() []error {
	known := map[string][]string{}
	for v := range c.All() {
		for place := range strings.FieldsSeq(v.INI) {
			section, key := SplitPlace(place)
			known[section] = append(known[section], key)
		}
	}
	var problems []error
	for _, section := range c.INI {
		keys, found := known[section.Name]
		if !found {
			problems = append(problems, diag.Errorf(diag.Config, section.Pos, "Found unknown section '%s' in '%s'.", section.Name, c.File).
				WithHint(diag.DidYouMean(section.Name, slices.Collect(maps.Keys(known)))))
			continue
		}
		for _, e := range section.Entries {
			if !slices.Contains(keys, e.Key) {
				problems = append(problems, diag.Errorf(diag.Config, e.Pos, "Found unknown key '%s' in section '%s' in '%s'.",
					e.Key, section.Name, c.File).WithHint(diag.DidYouMean(e.Key, keys)))
			}
		}
	}
	return problems
}

// UnknownEnv returns an error for each ANSIBLE_ variable in the environment that no setting reads.
func (c *Config) UnknownEnv() []error {
	known := []string{"ANSIBLE_CONFIG"}
	for v := range c.All() {
		known = append(known, strings.Fields(v.Env)...)
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		// Ansible's own test harness passes its options under the second prefix.
		if strings.HasPrefix(name, "ANSIBLE_") && !strings.HasPrefix(name, "ANSIBLE_TEST_") && !slices.Contains(known, name) {
			problems = append(problems, diag.Errorf(diag.Config, diag.Pos{}, "Found unknown environment variable '%s'.", name).
				WithHint(diag.DidYouMean(name, known)))
		}
	}
	return problems
}
