//go:build privileged

package changes

import (
	"fmt"
	"testing"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/testbed"
)

func TestApplyDoesWhatWasPlannedToASystem(t *testing.T) {
	var score planScore
	for seed := *planSeed; seed < *planSeed+max(*planCases/5, 1); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dir := t.TempDir()
			root := testbed.NewRoot(t, dir, testbed.Programs(t))
			root.Sh(t, generate.SystemSetup)
			planCase{t, dir, root.Command}.check(generate.New(seed, generate.Options{System: true}), &score)
		})
	}
	t.Log(score)
}
