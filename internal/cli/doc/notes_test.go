package doc

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/native/catalog/full"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
)

// modulePages returns the page of each native module, by its short name.
func modulePages() map[string]*Page {
	library, pages := &Library{Actions: action.NewCatalog(full.Catalog())}, map[string]*Page{}
	for _, name := range library.nativeNames("module") {
		page := library.nativeModule(name)
		pages[value.Str(page.Doc.At("module"))] = page
	}
	return pages
}

func TestEveryModuleHasAnExampleAndReturnValues(t *testing.T) {
	for name, page := range modulePages() {
		if page.Examples == "" {
			t.Errorf("modules/%s.yml is missing, or has no example", name)
		}
		checkReturns(t, name, page.Returns)
	}
}

func checkReturns(t *testing.T, where string, returns *value.Dict) {
	for name := range returns.All() {
		entry := returns.Dict(name)
		for _, key := range []string{"description", "type", "returned"} {
			if text, _ := entry.At(key).(string); text == "" {
				t.Errorf("%s.%s has no %s", where, name, key)
			}
		}
		checkReturns(t, where+"."+name, entry.Dict("contains"))
	}
}

func TestNotesNameOnlyModules(t *testing.T) {
	var names []string
	paths, _ := fs.Glob(notes, "modules/[^_]*.yml")
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(path, "modules/"), ".yml"))
	}
	for line := range strings.SplitSeq(differences[strings.Index(differences, "\n## "):], "\n") {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			names = append(names, strings.Split(heading, ", ")...)
		} else if line != "" && !strings.HasPrefix(line, "- ") {
			t.Errorf("differences.md: no page would show %q", line)
		}
	}
	pages := modulePages()
	for _, name := range names {
		if pages[name] == nil {
			t.Errorf("%s is no native module", name)
		}
	}
}

func TestEveryKeywordIsExplained(t *testing.T) {
	places := playbook.KeywordPlaces()
	for name := range places {
		if keywordPage(name, nil).Doc.At("description") == "" {
			t.Errorf("keywords.yml does not explain %s", name)
		}
	}
	if extra := slices.DeleteFunc(keywords().Names(), func(name string) bool { return places[name] != nil }); len(extra) > 0 {
		t.Errorf("%v are no keywords", extra)
	}
}
