package compare

import (
	"os"
	"testing"

	"github.com/muster/muster/internal/cli/doc"
)

func TestExcusesPointAtPagesThatExist(t *testing.T) {
	for _, page := range []string{modulesPage, templatesPage} {
		if _, err := os.Stat("../../../" + page); err != nil {
			t.Error(err)
		}
	}
	modules := reformatters
	for _, listed := range listedStates {
		modules = append(modules, listed.module)
	}
	for _, module := range modules {
		if doc.Differences(module) == nil {
			t.Errorf("%s lists no difference", pageOf(module))
		}
	}
}
