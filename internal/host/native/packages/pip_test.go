package packages

import (
	"os"
	"slices"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

func TestPipSpecs(t *testing.T) {
	got, err := pip{Names: []string{"a>1", "<2", "b[x", "y]", "~/src"}}.specs()
	if want := []string{"a>1,<2", "b[x,y]", "~/src"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// The pip here is a script that notes how it was started, and answers as a real one does. e2e/system has a real one.
func TestPipIsAskedBeforeItActs(t *testing.T) {
	const satisfied, wouldInstall = "Requirement already satisfied: zz", "Would install zz-1"
	for _, c := range []struct {
		name, given, args, answer string
		check                     bool
		want                      string
	}{
		{name: "converged", args: "name: Z.z", answer: satisfied, want: "install Z.z --dry-run\n"},
		{name: "too old", args: "name: z-z>1", answer: wouldInstall, want: "install z-z>1 --dry-run\ninstall z-z>1\n"},
		{name: "plainly missing", args: "name: yy", want: "install yy\n"},
		{name: "missing in check mode", args: "name: yy", check: true, answer: wouldInstall, want: "install yy --dry-run\n"},
		{name: "silent", args: "name: z_z, extra_args: -qU", want: "install -qU z_z --dry-run\ninstall -qU z_z\n"},
		{name: "no dry run", given: "mkdir $SITE/pip-22.0.2.dist-info", args: "name: z_z", want: "install z_z\n"},
		{name: "requirements", given: "echo 'z_z # not -e .' >tmp/r", args: "requirements: r", answer: satisfied, want: "install -r r --dry-run\n"},
		{name: "a nested editable", given: "echo '-r s' >tmp/r; echo '-e git+file:///x#egg=x' >tmp/s", args: "requirements: r", check: true},
		{name: "a folder", given: "mkdir tmp/src", args: "name: './src[x]'", check: true},
		{name: "no yes in a rehearsal", args: "name: zz, state: absent, extra_args: --yes", answer: "Skipping zz", want: "uninstall zz\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			moduletest.Sh(t, dir, `SITE=e/lib/python3/site-packages; mkdir -p tmp e/bin $SITE/z_z-1.dist-info; touch e/bin/activate tmp/log
				echo 'include-system-site-packages = false' >e/pyvenv.cfg
				printf '#!/bin/sh\necho "$*" >>log; printf %%s "$ANSWER"\n' >e/bin/pip; chmod +x e/bin/pip
				`+c.given)
			result := Modules().Run(t.Context(), &wire.Call{Module: "pip", Args: moduletest.YAML(t, "{virtualenv: e, "+c.args+"}"),
				Dir: dir, Check: c.check, Env: []string{"TMPDIR=" + dir + "/tmp", "ANSWER=" + c.answer}})
			log, _ := os.ReadFile(dir + "/tmp/log")
			if string(log) != c.want || result.Values.Has("failed") {
				t.Errorf("pip was given %q, not %q: %s", log, c.want, value.Repr(result.Values))
			}
			if converged := c.answer != "" && c.answer != wouldInstall; result.Acted == (converged || c.check) {
				t.Errorf("Acted is %v", result.Acted)
			}
		})
	}
}

func TestPipIsThatOfTheDiscoveredPythonOrElsePip3(t *testing.T) {
	for spec, want := range map[string]string{"ModuleSpec()": "python9 -m pip install zz\n", "None": "pip3 install zz\n"} {
		dir := t.TempDir()
		moduletest.Sh(t, dir, `printf '#!/bin/sh\n[ "$1" != -c ] || exec echo "$SPEC"\ncase $* in *--dry-run*) ;; *install*) echo "${0##*/} $*" >>"$TMPDIR/log"; esac\n' >pip3
			chmod +x pip3; cp pip3 python9`)
		result := Modules().Run(t.Context(), &wire.Call{Module: "pip", Args: moduletest.YAML(t, "{name: zz, _pythons: [python9, "+dir+"/python9]}"),
			Env: []string{"TMPDIR=" + dir, "PATH=" + dir + ":/bin", "SPEC=" + spec}})
		if log, _ := os.ReadFile(dir + "/log"); string(log) != want || result.Values.At(wire.DiscoveredKey) != dir+"/python9" {
			t.Errorf("%q ran, not %q: %s", log, want, value.Repr(result.Values))
		}
	}
}
