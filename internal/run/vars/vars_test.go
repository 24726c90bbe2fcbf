package vars

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/lang/value"
)

func TestFactsCannotSteerAConnection(t *testing.T) {
	for name, injected := range map[string]bool{
		"ansible_host": false, "ansible_connection": false, "ansible_ssh_common_args": false, "ansible_ssh_executable": false,
		"ansible_ssh_host_key_checking": false, "ansible_become_exe": false, "ansible_sudo_flags": false,
		"ansible_python_interpreter": false, "ansible_private_key_file": false, "ansible_docker_extra_args": false,
		"ansible_muster_helper_cache": false, "ansible_interpreter_python_fallback": false, "ansible_lookup_url_ca_path": false,
		"ansible_user": false, "ansible_port": false, "ansible_remote_tmp": false, "ansible_executable": false,
		"ansible_hostname": true, "ansible_user_id": true, "ansible_local": true, "ansible_docker0": true,
		"ansible_ssh_host_key_rsa_public": true, "ansible_docker_gwbridge": true, "ansible_python": true,
	} {
		if got := FactVars(nil, value.DictOf(name, "x"), true).Has(name); got != injected {
			t.Errorf("the fact %s is a variable: %v, want %v", name, got, injected)
		}
	}
	if got := FactVars(nil, value.DictOf("ansible_facts", value.DictOf("host", "x")), true).Dict("ansible_facts"); got.Has("host") {
		t.Errorf("a fact replaced ansible_facts with %s", value.Repr(got))
	}
}

// TestPiledLayersReadAsOne holds the layers of a play's roles against plain merging, with either hash_behaviour.
func TestPiledLayersReadAsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &Manager{Merge: rapid.Bool().Draw(t, "merge")}
		name := rapid.StringMatching(`[a-h]`)
		var layers []*value.Dict
		flat := &value.Dict{}
		for _, vars := range rapid.SliceOf(rapid.MapOf(name, rapid.MapOf(name, rapid.Int()))).Draw(t, "roles") {
			d := value.Of(vars).(*value.Dict)
			layers = m.withTopLayer(layers, []*value.Dict{d})
			flat.Combine(d, m.Merge)
		}
		s := &Stack{merge: m.Merge}
		s.push(RoleVars, layers...)
		for name, want := range flat.All() {
			if got, _ := s.Get(name); !value.Equal(got, want) {
				t.Fatalf("%s is %s, want %s", name, value.Repr(got), value.Repr(want))
			}
		}
		if len(s.Names()) != flat.Len() || len(layers) > 4 {
			t.Fatalf("%d layers give the names %v, want %v", len(layers), s.Names(), flat.Names())
		}
	})
}

func TestCachedFactsAreData(t *testing.T) {
	c := &Cache{facts: &jsonFiles{dir: t.TempDir()}}
	tagged := value.DictOf("value", "{{ 6 * 7 }}", "tags", []any{value.DictOf("__ansible_type", "TrustedAsTemplate")}, "__ansible_type", "_AnsibleTaggedStr")
	c.store("../a/host", value.DictOf("x", []any{tagged}))
	if got := value.Items(c.load("../a/host").At("x")); len(got) != 1 || got[0] != "{{ 6 * 7 }}" {
		t.Errorf("got %#v", got)
	}
	if c.remove("../a/host"); c.load("../a/host") != nil {
		t.Error("the facts outlived their removal")
	}
}

// TestHostListsLeaveOutWhoHasLeft reads lists at random along a chain, since each is built from the nearest that has been.
func TestHostListsLeaveOutWhoHasLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-p]`)
		all := rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "all")
		lists, wants := []*HostList{ListHosts(func() []string { return all })}, [][]string{all}
		for i, left := range rapid.SliceOf(rapid.SliceOfN(name, 0, 3)).Draw(t, "left") {
			lists = append(lists, lists[i].Without(left))
			wants = append(wants, slices.DeleteFunc(slices.Clone(wants[i]), func(name string) bool { return slices.Contains(left, name) }))
		}
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(lists)-1)).Draw(t, "reads") {
			if got := value.Strings(lists[i].list()); !slices.Equal(got, wants[i]) {
				t.Fatalf("list %d is %v, want %v", i, got, wants[i])
			}
		}
	})
}
