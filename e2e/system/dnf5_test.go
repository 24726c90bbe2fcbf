//go:build privileged && dnf5

package system

import (
	"flag"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

var dnf5Tree = flag.String("dnf5", "", "run the scenarios for dnf5 over the system in this `folder`")

func TestDnf5(t *testing.T) {
	if *dnf5Tree == "" {
		testbed.Lacks(t, "a system that has dnf5", "see README.md")
	}
	forEachScenario(t, "dnf5", overlayOf(*dnf5Tree, "dnf5"))
}
