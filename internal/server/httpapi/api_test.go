package httpapi

import (
	"encoding/json"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/service"
)

// The server's behaviour is tested through the built program, in package service.

func TestOpenAPIHasExactlyTheRoutes(t *testing.T) {
	text, err := fs.ReadFile(service.Schemas(), "openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	var document struct{ Paths map[string]map[string]any }
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	var documented []string
	for path, operations := range document.Paths {
		delete(operations, "parameters")
		for method := range operations {
			documented = append(documented, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(documented)
	if routes := slices.Sorted(maps.Keys((&api{}).routes())); !slices.Equal(routes, documented) {
		t.Errorf("the server has %q\nand the document has %q", routes, documented)
	}
	var named []string
	for _, match := range regexp.MustCompile(`"(\w+\.json)"`).FindAllSubmatch(text, -1) {
		named = append(named, string(match[1]))
	}
	slices.Sort(named)
	if files, _ := fs.Glob(service.Schemas(), "*"); !slices.Equal(files, slices.Compact(named)) {
		t.Errorf("the schemas are %q\nand the document names %q", files, named)
	}
}
