package facts

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

func run(t testing.TB, args ...any) *value.Dict {
	return Modules().Run(t.Context(), &wire.Call{Module: "setup", Args: value.DictOf(args...)}).Values
}

// TestTrees gathers from each tree in testdata. The archive's comment is the subsets, and then the facts to expect.
// A file that starts with "-> " is a link, and one that starts with "#!" is a program.
func TestTrees(t *testing.T) {
	trees, _ := filepath.Glob("testdata/*.txtar")
	for _, tree := range trees {
		t.Run(filepath.Base(tree), func(t *testing.T) {
			h, comment := fixture(t, tree)
			subsets, expected, _ := strings.Cut(comment, "\n")
			chosen, err := choose(strings.Fields("!min " + subsets))
			if err != nil {
				t.Fatal(err)
			}
			all := h.gather(chosen, t.Logf)
			for name, want := range pairs(expected, " = ") {
				var v any = all
				for key := range strings.SplitSeq("ansible_"+name, ".") {
					if list, ok := v.(*value.List); ok {
						v = list.Items[integer(key)]
					} else {
						v = v.(*value.Dict).At(key)
					}
				}
				if got := strings.ReplaceAll(value.Str(v), h.root, ""); got != want {
					t.Errorf("%s = %s, want %s", name, got, want)
				}
			}
		})
	}
}

func fixture(t *testing.T, tree string) (h *host, comment string) {
	archive, err := txtar.ParseFile(tree)
	root := t.TempDir()
	for i := 0; err == nil && i < len(archive.Files); i++ {
		path, text := filepath.Join(root, archive.Files[i].Name), string(archive.Files[i].Data)
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			err = os.Symlink(strings.TrimSpace(target), path)
		} else {
			err = os.WriteFile(path, []byte(text), map[bool]os.FileMode{true: 0o755, false: 0o644}[strings.HasPrefix(text, "#!")])
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	h = newHost(inspect.NewLocal(t.Context(), inspect.Env{Vars: []string{"PATH=" + root + "/usr/bin"}}), root)
	h.factPath = "/etc/ansible/facts.d"
	return h, string(archive.Comment)
}

func TestSubsets(t *testing.T) {
	for subsets, want := range map[string]string{
		"!all !min":             "",
		"!all !min network":     "distribution network platform",
		"!min mounts":           "hardware platform",
		"!min !hardware !bogus": "",
		"!min user_id !user":    "user",
		"!all":                  "apparmor caps cmdline date_time distribution dns env fips local lsb pkg_mgr platform python selinux service_mgr ssh_pub_keys user",
	} {
		chosen, err := choose(strings.Fields(subsets))
		var names []string
		for _, c := range chosen {
			names = append(names, c.name)
		}
		if got := strings.Join(sortedSet(names), " "); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", subsets, got, err, want)
		}
	}
	if msg := value.Str(run(t, "gather_subset", "bogus").At("msg")); !strings.HasPrefix(msg, "Bad subset 'bogus'") {
		t.Errorf("an unknown subset gave %q", msg)
	}
}

func TestFilter(t *testing.T) {
	got := run(t, "gather_subset", "!all", "filter", "real_*_id,ansible_system").Dict("ansible_facts").Names()
	if want := []string{"ansible_system", "ansible_real_user_id", "ansible_real_group_id"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStuckCollectorIsLeftBehind(t *testing.T) {
	h := newHost(inspect.NewLocal(t.Context(), inspect.Env{}), t.TempDir())
	h.patience = -time.Second + 100*time.Millisecond
	warnings := 0
	all := h.gather([]collector{
		{name: "stuck", collect: func(*host, *sheet) { <-t.Context().Done() }},
		{name: "fips", collect: fips, unhurried: true},
	}, func(string, ...any) { warnings++ })
	if warnings != 1 || !all.Has("ansible_fips") {
		t.Errorf("%d warnings, facts %s", warnings, value.Repr(all))
	}
}

func TestHungMount(t *testing.T) {
	hang := func(string) *value.Dict { <-t.Context().Done(); return &value.Dict{} }
	if sizes := usageBy(t.Context(), hang, []string{"/nfs"}, time.Millisecond); sizes[0] != nil {
		t.Errorf("got %v", sizes)
	}
}

func TestFQDN(t *testing.T) {
	h, _ := fixture(t, "testdata/machine.txtar")
	for name, want := range map[string]string{"web1": "web1.example.org", "WEB1": "web1.example.org", "alias": "localhost", "remote": "remote.example.net", "unknown": "unknown"} {
		if got := h.fqdn(name); got != want {
			t.Errorf("fqdn(%s) = %s, want %s", name, got, want)
		}
	}
}

func TestAddresses(t *testing.T) {
	h, _ := fixture(t, "testdata/machine.txtar")
	s := &sheet{}
	h.describeNetwork(routing{
		addresses: []address{
			{link: 2, label: "br-a", prefix: netip.MustParsePrefix("10.1.2.3/22")},
			{link: 2, label: "br-a:1", prefix: netip.MustParsePrefix("10.1.2.4/22"), secondary: true},
		},
		defaults: [2]route{{2, netip.MustParseAddr("10.1.2.3"), netip.MustParseAddr("10.1.0.1")}},
	}, s)
	got := value.Repr(value.Tuple{s.At("interfaces"), s.Dict.Dict("default_ipv4").At("netmask"), s.Dict.Dict("default_ipv4").At("network"),
		s.Dict.Dict("default_ipv4").At("type"), s.Dict.Dict("br-a").Has("ipv4_secondaries"), s.At("default_ipv6")})
	if want := "(['br-a', 'br-a_1'], '255.255.252.0', '10.1.0.0', 'bridge', True, {})"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWeekNumber(t *testing.T) {
	for date, want := range map[string]string{"2023-01-01": "00", "2023-01-02": "01", "2024-01-01": "01", "2024-12-31": "53"} {
		day, _ := time.Parse(time.DateOnly, date)
		if got := describeTime(day).At("weeknumber"); got != want {
			t.Errorf("%s is in week %s, want %s", date, got, want)
		}
	}
}

func FuzzParseMount(f *testing.F) {
	f.Add(`/dev/a /mnt/x\040y\1 ext4 rw`)
	f.Fuzz(func(t *testing.T, text string) {
		if m, ok := ParseMount(text); ok && m.Device == "" {
			t.Error("a mount has no device")
		}
	})
}

func BenchmarkSetup(b *testing.B) {
	for b.Loop() {
		run(b, "_python", "/usr/bin/python3")
	}
}
