package packages

import (
	"os"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// The pip here is a script that notes its index, and its arguments with a requirements file's content for its name.
func TestPipGetsCredentialsOutsideItsArguments(t *testing.T) {
	private := strings.NewReplacer("PRIVATE", "https://ann:sesame@index.invalid")
	for extra, want := range map[string]string{
		"-i public":                 ": install -i public zz",
		"-i PRIVATE":                "PRIVATE: install zz",
		"--index PRIVATE":           "PRIVATE: install zz",
		"--pypi-url=PRIVATE":        "PRIVATE: install zz",
		"-Ui PRIVATE":               "PRIVATE: install -U zz",
		"-i public -i PRIVATE":      "PRIVATE: install zz",
		"-i PRIVATE -i public":      "public: install zz",
		"--extra-index PRIVATE":     ": install zz -r [--extra-index-url PRIVATE]",
		"--find-link=PRIVATE --pre": ": install --pre zz -r [--find-links PRIVATE]",
		"--no-deps PRIVATE/y.whl":   ": install --no-deps zz -r [PRIVATE/y.whl]",
	} {
		dir := t.TempDir()
		moduletest.Sh(t, dir, `cat >pip <<'end'
#!/bin/sh
line=$PIP_INDEX_URL:
for word; do [ -f "$word" ] && word="[$(cat "$word")]"; line="$line $word"; done
echo "$line" >log
end
chmod +x pip`)
		args := value.DictOf("name", "zz", "executable", dir+"/pip", "extra_args", private.Replace(extra))
		result := Modules().Run(t.Context(), &wire.Call{Module: "pip", Args: args, Dir: dir, Env: []string{"TMPDIR=" + dir, "PIP_INDEX_URL="}})
		if got, _ := os.ReadFile(dir + "/log"); string(got) != private.Replace(want)+"\n" {
			t.Errorf("with %s, pip was given %q: %s", extra, got, value.Repr(result.Values))
		}
	}
}
