package packages

import (
	"cmp"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire"
)

// The pip here is too old to read NETRC. It is a script that notes its index, and its arguments with a requirements file's content for its name.
func TestPipGetsCredentialsOutsideItsArguments(t *testing.T) {
	private := strings.NewReplacer("PRIVATE", "https://ann:sesame@index.invalid")
	for extra, want := range map[string]string{
		"-i public":                 ": install -i public zz",
		"--isolated -i PRIVATE":     "index_url = PRIVATE: install --isolated zz",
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
line=$PIP_INDEX_URL$(tail -qn1 "${PIP_CONFIG_FILE:-/dev/null}"):
for word; do [ -f "$word" ] && word="[$(cat "$word")]"; line="$line $word"; done
echo "$line" >log
end
chmod +x pip`)
		args := value.DictOf("name", "zz", "executable", dir+"/pip", "extra_args", private.Replace(extra))
		result := Modules().Run(t.Context(), &wire.Call{Module: "pip", Args: args, Dir: dir, Env: []string{"TMPDIR=" + dir, "PIP_INDEX_URL=", "PIP_CONFIG_FILE="}})
		if got, _ := os.ReadFile(dir + "/log"); string(got) != private.Replace(want)+"\n" {
			t.Errorf("with %s, pip was given %q: %s", extra, got, value.Repr(result.Values))
		}
	}
}

// sources makes an index with the wheel of tool, and the repositories one and two, of packages that need it to be built.
const sources = `mkdir -p index/tool; cat >backend.py <<'end'
import zipfile
def wheel(folder, name):
    file = name + "-1-py3-none-any.whl"
    with zipfile.ZipFile(folder + "/" + file, "w") as archive:
        archive.writestr(name + ".py", "")
        archive.writestr(name + "-1.dist-info/RECORD", "")
        archive.writestr(name + "-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(name + "-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return file
def build_wheel(folder, config_settings=None, metadata_directory=None):
    import tool
    return wheel(folder, open("name").read().strip())
build_editable = build_wheel
end
/usr/bin/python3 -Bc 'import backend; backend.wheel("index/tool", "tool")'
for name in one two; do
	git init -qb main $name; cp backend.py $name; echo $name >$name/name
	printf '[build-system]\nrequires = ["tool"]\nbuild-backend = "backend"\nbackend-path = ["."]\n' >$name/pyproject.toml
	git -C $name add .; git -C $name -c user.name=a -c user.email=a@a commit -qm 1; git -C $name update-server-info
done`

func TestWhatPipStartsGetsCredentialsOutsideItsArguments(t *testing.T) {
	testbed.Need(t, "git", "/usr/bin/pip3")
	for name, c := range map[string]struct {
		given, args, env, then string
		runs                   int
	}{
		"a second repository, whose login git has stored": {
			given: `git config -f .gitconfig credential.helper '!f() { echo username=sesame-token; echo password=; }; f'`,
			args:  `name: ['git+ANN/one/.git', 'git+PLAIN/two/.git'], extra_args: '--prefix out -i CAT/index'`,
			then:  "find out -name one.py -o -name two.py | wc -l | grep -x 2", runs: 1,
		},
		"two repositories and an isolated index": {
			args: `name: ['git+ANN/one/.git@main', 'two @ git+BOB/two/.git'], extra_args: '--isolated --prefix out -i CAT/index'`,
			then: "find out -name one.py -o -name two.py | wc -l | grep -x 2", runs: 1,
		},
		"an editable one, and an index in the environment": {
			args: `name: 'git+ANN/one/.git#egg=One', editable: true, extra_args: '--prefix out'`, env: "PIP_INDEX_URL=CAT/index",
			then: "git -C src/one config remote.origin.url | grep -x http://ann:sesam[e]@SERVER/one/.git", runs: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			moduletest.Sh(t, dir, sources+"\n"+c.given)
			logins := map[string]string{"/one": "ann:sesame", "/two": "sesame-token:", "/index": `cat:open "sesame\`}
			server := testbed.StartPrivateServer(t, "sesame", logins, http.FileServer(http.Dir(dir)))
			at := func(login string) string { return strings.Replace(server.URL, "//", "//"+login+"@", 1) }
			urls := strings.NewReplacer("PLAIN", server.URL, "ANN", at("ann:sesame"), "BOB", at("sesame-token"), "CAT", at("cat:open%20%22sesame%5C"))
			for range c.runs {
				result := Modules().Run(t.Context(), &wire.Call{
					Module: "pip", Args: moduletest.YAML(t, "{executable: /usr/bin/pip3, "+urls.Replace(c.args)+"}"), Dir: dir,
					Env: []string{"TMPDIR=" + dir, "HOME=" + dir, "no_proxy=127.0.0.1", "PIP_CONFIG_FILE=/dev/null", "PIP_EXTRA_INDEX_URL=", urls.Replace(cmp.Or(c.env, "PIP_INDEX_URL="))},
				})
				if said := value.Repr(result.Values); result.Values.Has("failed") || strings.Contains(said, "sesame") {
					t.Fatal(said)
				}
			}
			moduletest.Sh(t, dir, strings.ReplaceAll(c.then, "SERVER", server.Listener.Addr().String()))
		})
	}
}

func TestPipIsNotLetToGiveAnotherProgramAPassword(t *testing.T) {
	args := value.DictOf("name", "svn+https://ann:sesame@source.invalid/r", "executable", "/bin/true")
	said := value.Repr(Modules().Run(t.Context(), &wire.Call{Module: "pip", Args: args, Dir: t.TempDir()}).Values)
	if !strings.Contains(said, "to svn as an argument") || strings.Contains(said, "sesame") {
		t.Error(said)
	}
}
