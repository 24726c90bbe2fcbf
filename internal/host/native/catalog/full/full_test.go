package full

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEveryModuleIsDocumentedAndNamedOnce(t *testing.T) {
	for _, spec := range Catalog() {
		if spec.Summary == "" || Find(spec.QualifiedName()) != spec {
			t.Errorf("%s lacks a summary, or shares its name", spec.Name)
		}
		schema := spec.Schema()
		for i, p := range schema.Params {
			if p.Doc == "" && !p.Internal() || schema.Find(p.Name) != &schema.Params[i] {
				t.Errorf("%s: %s lacks a description, or shares its name", spec.Name, p.Name)
			}
		}
	}
}

func TestEverydayModulesLinkNothingHeavy(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "..").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"net", "os/user", "crypto/tls", "archive/tar", "archive/zip"} {
		if slices.Contains(strings.Fields(string(out)), heavy) {
			t.Errorf("the everyday catalog imports %s", heavy)
		}
	}
}
