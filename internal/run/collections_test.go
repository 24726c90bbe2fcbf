package run

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/testbed"
)

func TestCollectionsAreFoundWhereverPythonImportsFrom(t *testing.T) {
	const site, marker = "/lib/python3.12/site-packages/", "/ansible_collections/a/b/galaxy.yml"
	dir := testbed.Tree(t, map[string]string{
		"path" + marker: "", "editable" + marker: "", "venv" + site + marker: "", "base" + site + marker: "",
		"venv" + site + "work.pth": "# a note\nimport os\n../../../../editable\n/absent\n",
	})
	for _, c := range []struct{ shared, scan, want string }{
		{"false", "true", "path venv editable"}, {"true", "true", "path venv editable base"}, {"true", "false", ""},
	} {
		venv := "home = " + dir + "/base/bin\ninclude-system-site-packages = " + c.shared + "\n"
		if err := os.WriteFile(filepath.Join(dir, "venv/pyvenv.cfg"), []byte(venv), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.LoadFile([]string{
			"HOME=" + dir, "MUSTER_PYTHON=" + dir + "/venv/bin/python", "PYTHONPATH=/absent:" + dir + "/path",
			"ANSIBLE_COLLECTIONS_PATH=" + dir + "/set", "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=" + c.scan,
		}, dir, "")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, found := range Collections(cfg) {
			top, _, _ := strings.Cut(strings.TrimPrefix(found, dir+"/"), "/")
			got = append(got, top)
		}
		if !slices.Equal(got, strings.Fields("set "+c.want)) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
