// Package differential is what the generated tests share. Each package below it makes random cases of one kind from a
// seed, gives them to muster and to a real Ansible, and shrinks those on which the two disagree. See README.md.
package differential

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

var (
	ansible = flag.String("ansible", "", "the `folder` of ansible-playbook and its python; by default that of $MUSTER_PYTHON")
	seed    = flag.Uint64("seed", 1, "the seed of the first case")
	count   = flag.Int("cases", 0, "how many cases to generate; by default a quick sample")
)

// Ansible returns the folder of the Ansible to compare with. It skips the test if none is named.
func Ansible(t testing.TB) string {
	t.Helper()
	if *ansible != "" {
		return *ansible
	}
	python := testbed.AnsiblePython(t)
	return filepath.Dir(python)
}

// Generate returns as many cases as were asked for, or else sample. Each has a seed of its own, the first that of
// -seed and the others those after it, so -seed N -cases 1 makes any one again.
func Generate[Case any](sample int, generate func(seed uint64, random *rand.Rand) Case) []Case {
	if *count > 0 {
		sample = *count
	}
	cases := make([]Case, sample)
	for i := range cases {
		own := *seed + uint64(i)
		cases[i] = generate(own, rand.New(rand.NewPCG(own, 0)))
	}
	return cases
}

// Pick returns one of some choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// Shrink goes from a case that differs to one that still does and has no simpler form that does. Differs judges many
// cases in one call, since starting Ansible costs more than a case.
func Shrink[Case any](c Case, simpler func(Case) []Case, differs func([]Case) []bool) Case {
	for {
		candidates := simpler(c)
		if len(candidates) == 0 {
			return c
		}
		first := slices.Index(differs(candidates), true)
		if first < 0 {
			return c
		}
		c = candidates[first]
	}
}
