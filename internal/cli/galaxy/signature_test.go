package galaxy_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/testbed"
)

// signers makes the keys a, b, expired and stranger, and a keyring that has all but the last.
func signers(t *testing.T) (keyring string, sign func(key, text string) string) {
	testbed.Need(t, "gpg", "gpg-agent")
	home, err := os.MkdirTemp("", "") //nolint:usetesting // the path of the agent's socket must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run()
		os.RemoveAll(home)
	})
	gpg := func(input string, args ...string) string {
		cmd := exec.Command("gpg", append([]string{"--homedir", home, "--batch", "--passphrase", "", "--faked-system-time", "20200101T000000!"}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return string(out)
	}
	for key, life := range map[string]string{"a": "never", "b": "never", "expired": "1d", "stranger": "never"} {
		gpg("", "--quick-generate-key", key, "ed25519", "sign", life)
	}
	gpg("", "--output", home+"/ring", "--export", "=a", "=b", "=expired")
	return home + "/ring", func(key, text string) string { return gpg(text, "--local-user", "="+key, "--armor", "--detach-sign") }
}

func TestSignatures(t *testing.T) {
	keyring, sign := signers(t)
	listing := fmt.Sprintf(`{"files": [{"name": "d", "ftype": "dir"}, {"name": "f", "chksum_sha256": "%x"}]}`, sha256.Sum256([]byte("f")))
	manifest := fmt.Sprintf(`{"collection_info": {"namespace": "t", "name": "c", "version": "1.0.0"}, "file_manifest_file": {"chksum_sha256": "%x"}}`,
		sha256.Sum256([]byte(listing)))
	other := strings.Replace(manifest, "1.0.0", "0.1.0", 1)
	made := map[string]string{"forged": sign("a", other), "junk": "junk"}
	for _, key := range []string{"a", "b", "expired", "stranger"} {
		made[key] = sign(key, manifest)
	}
	made["a+expired"] = made["a"] + made["expired"]
	for _, c := range []struct {
		signatures, count, ignored string
		files                      []string
		want                       string
	}{
		{"a", "1", "", nil, ""},
		{"", "1", "", nil, ""},
		{"", "+all", "", nil, "no successful signatures"},
		{"forged", "1", "", nil, "BADSIG"},
		{"junk", "1", "", nil, "NODATA"},
		{"expired", "1", "", nil, "EXPKEYSIG"},
		{"stranger a", "1", "", nil, ""},
		{"stranger a", "all", "", nil, "NO_PUBKEY"},
		{"stranger a", "all", "ERRSIG NO_PUBKEY FAILURE", nil, ""},
		{"stranger", "1", "ERRSIG NO_PUBKEY FAILURE", nil, "0 of 1"},
		{"a b", "2", "", nil, ""},
		{"a a", "2", "", nil, "1 of 2"},
		{"a a+expired", "2", "", nil, "1 of 2"},
		{"a+expired", "all", "", nil, "EXPKEYSIG"},
		{"a", "1", "", []string{"FILES.json", "{}"}, "not vouch for 'FILES.json'"},
		{"a", "1", "", []string{"d/__pycache__/m.pyc", ""}, "not vouch for 'd/__pycache__'"},
		{"a", "1", "", []string{"d", ""}, "checksum mismatch for 'd'"},
		{"forged", "1", "", []string{"MANIFEST.json", other}, "what is signed is t.c:0.1.0"},
	} {
		var signatures []any
		for key := range strings.FieldsSeq(c.signatures) {
			signatures = append(signatures, map[string]string{"signature": made[key]})
		}
		packed := archive(append([]string{"MANIFEST.json", manifest, "FILES.json", listing, "f", "f"}, c.files...)...)
		details, _ := json.Marshal(map[string]any{"download_url": "/c.tar.gz", "signatures": signatures})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{
				"/": `{"available_versions": {"v3": "v3/"}}`, "/v3/collections/t/c/versions/": `{"data": [{"version": "1.0.0"}]}`,
				"/v3/collections/t/c/versions/1.0.0/": string(details), "/c.tar.gz": string(packed), "/more.asc": made["forged"],
			}[r.URL.Path])
		}))
		t.Cleanup(server.Close)
		said := ""
		in := &galaxy.Installer{
			Dir: t.TempDir(), Servers: []*galaxy.Server{{URL: server.URL}}, Say: func(line string) { said += line + "\n" },
			Trust: galaxy.Trust{Keyring: keyring, Ignored: strings.Fields(c.ignored)},
		}
		if err := in.Trust.Require(c.count); err != nil {
			t.Fatal(err)
		}
		got := installCollections(t, in, "t.c")
		if installed := strings.HasPrefix(got, "t.c:1.0.0"); installed != (c.want == "") || !strings.Contains(said+got, c.want) {
			t.Errorf("%v gave %s\n%s", c, got, said)
		}
		if c.signatures != "a b" {
			continue
		}
		verify := func(want bool) {
			t.Helper()
			for _, in.Offline = range []bool{true, false} {
				if got, err := in.VerifyCollections(t.Context(), []string{in.Dir}, []galaxy.Collection{{Name: "t.c", Type: "galaxy"}}); got != want || err != nil {
					t.Errorf("offline %t: %t, %v\n%s", in.Offline, got, err, said)
				}
			}
		}
		in.Trust.Strict = true
		verify(true)
		elsewhere := in.Dir + "/t/c/d" // a listed folder that has become a link out of the collection
		if err := os.Symlink(t.TempDir(), elsewhere); err != nil {
			t.Fatal(err)
		}
		verify(false)
		os.Remove(elsewhere)
		in.Trust.Count, in.Trust.Sources = 0, map[string][]string{"t.c": {server.URL + "/more.asc"}}
		verify(false)
	}
}

func TestDownloadTakesDependenciesThatAreInstalled(t *testing.T) {
	in := &galaxy.Installer{Dir: t.TempDir(), Servers: []*galaxy.Server{serve(t)}}
	installCollections(t, in, "t.lib:1.9.0")
	err := in.DownloadCollections(t.Context(), []galaxy.Collection{{Name: "t.old", Type: "galaxy"}})
	listed, _ := os.ReadFile(in.Dir + "/requirements.yml")
	if want := "collections:\n- name: t-old-1.0.0.tar.gz\n  version: 1.0.0\n- name: t-lib-1.10.0.tar.gz\n  version: 1.10.0\n"; err != nil || string(listed) != want {
		t.Errorf("%v\n%s", err, listed)
	}
	offline := &galaxy.Installer{Dir: t.TempDir(), Servers: []*galaxy.Server{{}}, Offline: true}
	if got := installCollections(t, offline, in.Dir+"/t-old-1.0.0.tar.gz "+in.Dir+"/t-lib-1.10.0.tar.gz"); got != "t.lib:1.10.0 t.old:1.0.0" {
		t.Error(got)
	}
}
