//go:build privileged && dnf5

package doc

import (
	"flag"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

var dnf5Tree = flag.String("dnf5", "", "run the example of dnf5 over the system in this `folder`")

func TestExamplesWithDnf5(t *testing.T) {
	if *dnf5Tree == "" {
		testbed.Lacks(t, "a system that has dnf5", "see e2e/system/README.md")
	}
	runInRoot(t, *dnf5Tree, withDnf5, "testdata/rpm.sh")
}
