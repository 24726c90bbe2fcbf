package galaxy_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
)

// archive packs names and contents. Content that starts with -> makes a link.
func archive(entries ...string) []byte {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	for entry := range slices.Chunk(entries, 2) {
		if target, isLink := strings.CutPrefix(entry[1], "->"); isLink {
			_ = w.WriteHeader(&tar.Header{Name: entry[0], Typeflag: tar.TypeSymlink, Linkname: target})
		} else {
			_ = w.WriteHeader(&tar.Header{Name: entry[0], Mode: 0o644, Size: int64(len(entry[1]))})
			_, _ = w.Write([]byte(entry[1]))
		}
	}
	w.Close()
	compressed.Close()
	return out.Bytes()
}

// serve starts a Galaxy that wants a token, lists one version to a page, and sends downloads on to another server.
func serve(t *testing.T) *galaxy.Server {
	t.Helper()
	replies, downloads := map[string]string{"/api/": `{"available_versions": {"v1": "v1/", "v3": "v3/"}}`}, map[string][]byte{}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached another server")
		}
		_, _ = w.Write(downloads[r.URL.Path])
	}))
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch reply := replies[r.URL.Path+r.URL.Query().Get("page")+r.URL.Query().Get("name")]; {
		case r.Header.Get("Authorization") != "Token secret":
			w.WriteHeader(http.StatusUnauthorized)
		case downloads[r.URL.Path] != nil:
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusFound)
		case reply == "":
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, reply)
		}
	}))
	t.Cleanup(storage.Close)
	t.Cleanup(api.Close)

	for name, releases := range map[string][][3]string{
		"app":    {{"1.0.0", `{"t.lib": "<2"}`}, {"2.0.0", `{"t.lib": ">=2.0.0"}`}, {"3.0.0-rc1", "{}"}, {"4.0.0", "{}", ">=9"}},
		"lib":    {{"1.9.0", "{}"}, {"1.10.0", "{}"}, {"2.0.0", "{}"}},
		"old":    {{"1.0.0", `{"t.lib": "<2"}`}},
		"forged": {{"1.0.0", "{}"}},
	} {
		list, page := "/api/v3/collections/t/"+name+"/versions/", ""
		for _, release := range releases {
			file := "/" + name + release[0]
			downloads[file] = archive("FILES.json", "{}", "MANIFEST.json", fmt.Sprintf(
				`{"collection_info": {"namespace": "t", "name": %q, "version": %q, "dependencies": %s}, "file_manifest_file": {"chksum_sha256": "%x"}}`,
				name, release[0], release[1], sha256.Sum256([]byte("{}"))))
			replies[list+page] = fmt.Sprintf(`{"data": [{"version": %q}], "links": {"next": "%s?page=%[1]s"}}`, release[0], list)
			replies[list+release[0]+"/"] = fmt.Sprintf(`{"download_url": %q, "artifact": {"sha256": "%x"}, "requires_ansible": %q, "metadata": {"dependencies": %s}}`,
				file, sha256.Sum256(downloads[file]), release[2], release[1])
			page = release[0]
		}
		replies[list+page] = `{"data": [], "links": {"next": null}}`
	}
	downloads["/forged1.0.0"] = archive("other", "")
	for id, role := range [][2]string{{"web", "dependencies: [t.base, local, a.b.c]"}, {"base", "{}"}} {
		replies["/api/v1/roles/"+role[0]] = fmt.Sprintf(`{"results": [{"id": %d}]}`, id)
		replies[fmt.Sprintf("/api/v1/roles/%d/versions/", id)] = fmt.Sprintf(
			`{"results": [{"name": "1.9", "download_url": %q}, {"name": "v1.10", "download_url": %[1]q}]}`, api.URL+"/"+role[0])
		downloads["/"+role[0]] = archive("repo-1/meta/main.yml", role[1])
	}
	return &galaxy.Server{URL: api.URL, Token: "secret"}
}

func listed(installed []galaxy.Installed) string {
	var words []string
	for _, one := range installed {
		words = append(words, one.Name+":"+one.Version)
	}
	return strings.Join(words, " ")
}

func installCollections(t *testing.T, in *galaxy.Installer, specs string) string {
	t.Helper()
	var wanted []galaxy.Collection
	for spec := range strings.FieldsSeq(specs) {
		c, err := galaxy.ParseCollection(spec)
		if err != nil {
			t.Fatal(err)
		}
		wanted = append(wanted, c)
	}
	if err := in.InstallCollections(t.Context(), wanted); err != nil {
		return listed(galaxy.ListCollections(in.Dir)) + err.Error()
	}
	return listed(galaxy.ListCollections(in.Dir))
}

func TestOnlyTheServerShowsThatAManifestWasChanged(t *testing.T) {
	in := &galaxy.Installer{Dir: t.TempDir(), Servers: []*galaxy.Server{serve(t)}}
	installCollections(t, in, "t.lib")
	verify := func(want bool) {
		t.Helper()
		got, err := in.VerifyCollections(t.Context(), []string{in.Dir}, []galaxy.Collection{{Name: "t.lib", Type: "galaxy"}})
		if got != want || err != nil {
			t.Errorf("offline %v: got %v, %v", in.Offline, got, err)
		}
	}
	verify(true)
	file := filepath.Join(in.Dir, "t/lib/MANIFEST.json")
	manifest, _ := os.ReadFile(file)
	if err := os.WriteFile(file, append(manifest, '\n'), 0o644); err != nil {
		t.Fatal(err)
	}
	verify(false)
	in.Offline = true
	verify(true)
}

func TestCollectionsAreResolvedTogether(t *testing.T) {
	servers := []*galaxy.Server{serve(t)}
	for specs, want := range map[string]string{
		"t.app":             "t.app:2.0.0 t.lib:2.0.0",
		"t.app:3.0.0-rc1":   "t.app:3.0.0-rc1",
		"t.lib t.old":       "t.lib:1.10.0 t.old:1.0.0",
		"t.app t.lib<1.10":  "t.app:1.0.0 t.lib:1.9.0",
		"t.app:2.0.0 t.old": "Failed to resolve",
		"t.missing":         "Failed to resolve",
		"t.forged":          "Failed to install collection t.forged:1.0.0: http",
		"t.old t.app":       "t.app:1.0.0 t.lib:1.10.0 t.old:1.0.0",
		"t.app t.old":       "t.app:1.0.0 t.lib:1.10.0 t.old:1.0.0",
	} {
		in := &galaxy.Installer{Dir: t.TempDir(), Servers: servers, AnsibleVersion: "2.21.0"}
		if got := installCollections(t, in, specs); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s\nwant %s", specs, got, want)
		}
	}
}

func TestWhatIsInstalledStaysUnlessUpgraded(t *testing.T) {
	in := &galaxy.Installer{Dir: t.TempDir(), Servers: []*galaxy.Server{serve(t)}}
	got := []string{installCollections(t, in, "t.lib:1.9.0"), installCollections(t, in, "t.lib")}
	in.Upgrade = true
	if got = append(got, installCollections(t, in, "t.lib")); !slices.Equal(got, []string{"t.lib:1.9.0", "t.lib:1.9.0", "t.lib:2.0.0"}) {
		t.Error(got)
	}
	in.Servers = []*galaxy.Server{{URL: in.Servers[0].URL, Token: "wrong"}, in.Servers[0]}
	if got := installCollections(t, in, "t.old"); !strings.Contains(got, "401") {
		t.Error("a server that refused was passed over:", got)
	}
}

func TestRolesComeWithTheirDependencies(t *testing.T) {
	in := &galaxy.Installer{Dir: t.TempDir(), Servers: []*galaxy.Server{serve(t)}}
	err := in.InstallRoles(t.Context(), []galaxy.Role{{Name: "web", Source: "t.web", Version: "1.9"}})
	if roles, _ := galaxy.ListRoles(in.Dir); err != nil || listed(roles) != "t.base:v1.10 web:1.9" {
		t.Error(listed(roles), err)
	}
	in.Force = true
	err = in.InstallRoles(t.Context(), []galaxy.Role{{Name: "web", Source: "t.web", Version: "7"}})
	if role, _ := galaxy.FindRole(in.Dir, "web"); err == nil || role.Version != "1.9" {
		t.Error("a failure did not leave the old role", err)
	}
}

func TestNothingIsWrittenOutsideTheRole(t *testing.T) {
	outside := t.TempDir()
	for name, entries := range map[string][]string{
		"up":            {"../../../../file", "x"},
		"absolute":      {outside + "/file", "x"},
		"through-link":  {"link", "->" + outside, "link/file", "x"},
		"link-only":     {"files/key", "->../../elsewhere"},
		"through-info":  {"meta/.galaxy_install_info", "->" + outside + "/file"},
		"../bad-name/x": nil,
	} {
		dir := testbed.Tree(t, map[string]string{"r.tar.gz": string(archive(append(entries, "meta/main.yml", "{}")...))})
		in := &galaxy.Installer{Dir: dir + "/roles", Servers: []*galaxy.Server{{}}}
		err := in.InstallRoles(t.Context(), []galaxy.Role{{Name: name, Source: dir + "/r.tar.gz"}})
		escaped, _ := os.ReadDir(outside)
		if left, _ := filepath.Glob(dir + "/*/*"); err == nil || len(escaped)+len(left) > 0 {
			t.Errorf("%s: %v, left %v %v", name, err, left, escaped)
		}
	}
}

func TestParseRole(t *testing.T) {
	for spec, want := range map[any]galaxy.Role{
		"a.b,1.0,mine":                            {Name: "mine", Source: "a.b", Version: "1.0"},
		"git+https://example.invalid/x.git,main":  {Name: "x", Source: "https://example.invalid/x.git", Version: "main", SCM: "git"},
		value.DictOf("name", "a.b", "version", 2): {Name: "a.b", Source: "a.b", Version: "2"},
		value.DictOf("src", "git@host:r.git"):     {Name: "r", Source: "git@host:r.git", SCM: "git"},
	} {
		if got, err := galaxy.ParseRole(spec); got != want {
			t.Errorf("%s: got %+v, %v", value.Str(spec), got, err)
		}
	}
}

func TestADownloadThatStallsFails(t *testing.T) {
	stalling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer stalling.Close()
	in := &galaxy.Installer{Dir: t.TempDir(), Servers: []*galaxy.Server{{URL: stalling.URL, Timeout: 50 * time.Millisecond}}}
	if in.InstallRoles(t.Context(), []galaxy.Role{{Name: "slow", Source: stalling.URL + "/slow.tar.gz"}}) == nil {
		t.Error("it was installed")
	}
}
