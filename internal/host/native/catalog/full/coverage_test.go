package full

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A module is the task of a moduletest.Case in its package, or of a scenario in e2e/system, which checks the same.
func TestEveryModuleHasAConformanceTest(t *testing.T) {
	var tests strings.Builder
	for _, pattern := range []string{"../../*/*_test.go", "../../../../../e2e/system/testdata/*/*.yml"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			tests.Write(text)
		}
	}
	tested := map[string]bool{}
	for _, task := range regexp.MustCompile("(?:[\"`]|\n  - \\{?)(?:\\w+\\.\\w+\\.)?(\\w+): \\{").FindAllStringSubmatch(tests.String(), -1) {
		tested[task[1]] = true
	}
	for _, spec := range Catalog() {
		if !tested[spec.Name] {
			t.Errorf("%s has no conformance test", spec.Name)
		}
	}
}
