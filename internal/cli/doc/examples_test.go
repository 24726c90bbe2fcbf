package doc

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/testbed"
)

// The examples of these modules change a system, so they run behind the tag privileged. Every other one runs in TestExamples.
var (
	inRoot = strings.Fields(`alternatives apt apt_key apt_repository authorized_key capabilities cron deb822_repository debconf dnf
		dpkg_divert dpkg_selections group hostname iptables locale_gen mount mount_facts package package_facts pam_limits pip rpm_key
		service service_facts sysctl systemd_service sysvinit timezone ufw user yum_repository firewalld pacman zypper zypper_repository`)
	// A throwaway root shares the kernel, so these run there in check mode.
	checkedInRoot = []string{"modprobe", "reboot"}
	withDnf5      = []string{"dnf5"}
)

// needs has the programs without which an example cannot run.
var needs = map[string][]string{
	"acl": {"setfacl"}, "getent": {"getent"}, "git": {"git"}, "subversion": {"svn", "svnadmin"}, "synchronize": {"rsync"},
}

// ofAnyTask has what the engine and the keywords add to a result.
const ofAnyTask = "failed exception warnings deprecations attempts changed_when_result"

// varying has what an example returns under a name that its page gives in <>.
var varying = map[string]string{
	"async_status": "cmd rc start end delta msg",
	"debug":        "group_names",
	"package":      "cache_updated cache_update_time stdout stdout_lines stderr stderr_lines",
	"uri":          "content_type content_length connection date",
}

func TestExamples(t *testing.T) {
	var modules []string
	for _, name := range slices.Sorted(maps.Keys(modulePages())) {
		ready := false
		if !slices.Contains(slices.Concat(inRoot, checkedInRoot, withDnf5), name) {
			t.Run("programs/"+name, func(t *testing.T) {
				testbed.Need(t, needs[name]...)
				ready = true
			})
		}
		if ready {
			modules = append(modules, name)
		}
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"version": "1.4.2"}`))
	}))
	defer site.Close()
	p := newProject(t)
	if out, err := exec.CommandContext(t.Context(), "sh", "-e", "testdata/local.sh", p.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	p.run(t, exec.Command, modules, "-c", "local", "-e", "site="+site.URL+" git_url="+p.dir+"/git svn_url=file://"+p.dir+"/svn")
}

// A project is a folder with the files that the examples name.
type project struct {
	dir string
	// hostVars are those of every host, as in an inventory.
	hostVars string
}

func newProject(t *testing.T) project {
	p := project{dir: t.TempDir()}
	must(t, os.CopyFS(p.dir, os.DirFS("testdata/project")))
	return p
}

// run runs the examples in one playbook, and holds their results against their pages. Each has a host of its own, with a
// folder as the variable dir.
func (p project) run(t *testing.T, command func(string, ...string) *exec.Cmd, modules []string, options ...string) {
	pages, plays, hosts := modulePages(), []any{}, ""
	for _, name := range modules {
		dir := filepath.Join(p.dir, "hosts", name)
		must(t, os.CopyFS(dir, os.DirFS("testdata/host")))
		hosts += "host_" + name + " dir=" + dir + " " + p.hostVars + "\n"
		plays = append(plays, playsOf(t, name, pages[name])...)
	}
	must(t, os.WriteFile(p.dir+"/inventory", []byte(hosts), 0o644))
	must(t, os.WriteFile(p.dir+"/examples.yml", []byte(value.JSON(value.Of(plays), value.JSONStyle{})), 0o644))
	out, err := command("env", append([]string{
		"-i", "PATH=/usr/sbin:/sbin:" + os.Getenv("PATH"), "HOME=" + p.dir, "TMPDIR=" + p.dir, "LC_ALL=C.UTF-8",
		testbed.Programs(t) + "/muster", "playbook", "-i", p.dir + "/inventory", p.dir + "/examples.yml",
	}, options...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
	for _, name := range modules {
		data, err := os.ReadFile(filepath.Join(p.dir, "hosts", name, "results.json"))
		if err != nil {
			t.Errorf("the example of %s did not come to its end", name)
			continue
		}
		results, err := value.ParseJSON(string(data))
		must(t, err)
		for _, result := range value.Items(results) {
			values := result.(*value.Dict)
			if values.Has("skipped") {
				t.Errorf("the example of %s was skipped: %s", name, value.Repr(values))
			}
			for _, key := range strings.Fields(ofAnyTask + " " + varying[name]) {
				values.Delete(key)
			}
			compareReturns(t, name, pages[name].Returns, values)
		}
	}
}

// playsOf makes plays of an example, which end by writing down what each call of its module returned.
func playsOf(t *testing.T, module string, page *Page) []any {
	parsed, err := yaml.Parse([]byte(page.Examples), yaml.Options{})
	if err != nil {
		t.Fatalf("%s: %v", module, err)
	}
	example, results := value.Items(parsed), []string{}
	found := calls(example, page.Name)
	if len(found) == 0 {
		t.Errorf("the example of %s does not call %s", module, page.Name)
	}
	for i, task := range found {
		if page.Returns.Len() > 0 {
			if !task.Has("register") {
				task.Set("register", "result"+value.Str(int64(i)))
			}
			results = append(results, value.Str(task.At("register")))
		}
	}
	save := value.DictOf("delegate_to", "localhost", "check_mode", false, "copy",
		value.DictOf("content", "{{ ["+strings.Join(results, ", ")+"] | to_json }}", "dest", "{{ dir }}/results.json"))
	play := func(tasks ...any) any {
		return value.DictOf("hosts", "host_"+module, "gather_facts", false, "tasks", []any{
			value.DictOf("block", append(tasks, save), "rescue", []any{value.DictOf("debug", nil)}), // so that the others still run
		})
	}
	if module == "import_playbook" {
		return append(example, play())
	}
	return []any{play(example...)}
}

func calls(tasks []any, module string) (found []*value.Dict) {
	for _, item := range tasks {
		task := item.(*value.Dict)
		if task.Has(module) {
			found = append(found, task)
		}
		found = append(found, calls(value.Items(task.At("block")), module)...)
	}
	return found
}

func compareReturns(t *testing.T, where string, documented, got *value.Dict) {
	for name := range documented.All() {
		if documented.Dict(name).At("returned") == "always" && !got.Has(name) {
			t.Errorf("%s.%s is documented as always returned, and was not", where, name)
		}
	}
	for name, v := range got.All() {
		entry := documented.Dict(name)
		switch kind := entry.At("type"); {
		case entry == nil:
			t.Errorf("%s.%s is not documented, and was %s", where, name, value.Repr(v))
		case v != nil && kind != "raw" && kind != value.TypeName(v):
			t.Errorf("%s.%s is documented as %s, and was %s", where, name, kind, value.Repr(v))
		case entry.Has("contains"):
			compareReturns(t, where+"."+name, entry.Dict("contains"), got.Dict(name))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
