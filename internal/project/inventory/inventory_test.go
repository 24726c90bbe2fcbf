package inventory_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/testbed"
)

// load reads a folder of sources, and returns the warnings with their lines.
func load(t testing.TB, files map[string]string) (*inventory.Inventory, string) {
	t.Helper()
	var warnings strings.Builder
	inv, err := inventory.Load([]string{testbed.Tree(t, files)}, inventory.Options{
		Warn: func(w diag.Warning) { fmt.Fprintf(&warnings, "%d: %s\n", w.Pos.Line, w.Msg) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return inv, warnings.String()
}

func names(hosts []*inventory.Host) string { return strings.Join(inventory.Names(hosts), " ") }

func TestRangesAndPorts(t *testing.T) {
	for line, want := range map[string]string{
		"a[08:10]":        "a08 a09 a10 None",
		"a[9:11:2]b:22":   "a9b a11b 22",
		"[y:A]-[0:1]x":    "y-0x y-1x z-0x z-1x A-0x A-1x None",
		"a[:1]":           "a0 a1 None",
		"10.0.0.[1:2]:7":  "10.0.0.1 10.0.0.2 7",
		"fe80::1":         "fe80::1 None",
		"[fe80::[a:b]]:9": "fe80::a fe80::b 9",
		"/srv/chroot":     "/srv/chroot None",
	} {
		inv, warnings := load(t, map[string]string{"h.ini": line})
		if hosts := inv.Hosts(); warnings != "" || names(hosts)+" "+value.Str(hosts[0].Vars().At("ansible_port")) != want {
			t.Errorf("%s: got %s\n%s", line, names(hosts), warnings)
		}
	}
}

func TestMistakesAreNamedWithTheirLines(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"h.ini", "[a]\nh k", "2: Failed to parse inventory with 'ini' plugin: Expected key=value host variable"},
		{"h.ini", "[a]\nh k='x", "2: Failed to parse inventory with 'ini' plugin: Error parsing host definition"},
		{"h.ini", "\n[a b]", "2: Failed to parse inventory with 'ini' plugin: Invalid section entry"},
		{"h.ini", "[a:var]", "has unknown type: var"},
		{"h.ini", "[a:vars]\nk=1", "1: Failed to parse inventory with 'ini' plugin: Section [a:vars] not valid"},
		{"h.ini", "[a:children]\nb\n[b:children]\na", "recursive dependency loop"},
		{"h.ini", "h[01:100]", "equal-length"},
		{"h.ini", "h[0:9999][0:9999]", "more than 1000000 hosts"},
		{"h.yml", "a:\n  hosts:\n    - h", `2: Failed to parse inventory with 'yaml' plugin: Invalid "hosts" entry`},
		{"h.yml", "a:\n  hosts:\n    12:", "3: Failed to parse inventory with 'yaml' plugin: Host pattern 12 must be a string"},
		{"h.yml", "a:\n  host: {h: {}}", "2: Skipping unexpected key (host)"},
		{"h.yml", "\nplugin: constructd", "2: Failed to parse inventory with 'auto' plugin: unknown inventory plugin"},
		{"h.toml", "[a]\nhosts = ", "2: Failed to parse inventory with 'toml' plugin"},
		{"h.sh", "#!/bin/sh\nexit 3 # x y", "non-zero exit code 3"},
	} {
		if _, warnings := load(t, map[string]string{c.file: c.text}); !strings.Contains(warnings, c.want) {
			t.Errorf("%q: got\n%swant %s", c.text, warnings, c.want)
		}
	}
}

func TestLineEndingsMakeNoDifference(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		inv, warnings := load(t, map[string]string{"hosts": strings.ReplaceAll("\ufeff# c\n[g]\nh x=1\n\n[g:vars]\ny=a", "\n", ending)})
		if warnings != "" || inv.Host("h").Vars().At("x") != int64(1) || inv.Group("g").Vars().At("y") != "a" {
			t.Errorf("%q: %s", ending, warnings)
		}
	}
}

func TestGroupsApplyByDepthPriorityAndName(t *testing.T) {
	inv, _ := load(t, map[string]string{"h": "[a]\nh\n[a:vars]\nansible_group_priority=2\n[c]\nh\n[b]\nh\n[z:children]\ndeep\n[deep]\nh"})
	var got []string
	for _, group := range inv.Host("h").Groups() {
		got = append(got, group.Name)
	}
	if fmt.Sprint(got, inv.Host("h").GroupNames()) != "[all b c z a deep] [a b c deep z]" {
		t.Error(got, inv.Host("h").GroupNames())
	}
}

func TestImplicitLocalhost(t *testing.T) {
	inv, _ := load(t, map[string]string{"h": "h"})
	local := inv.Host("localhost")
	if !local.Implicit || local.Vars().At("ansible_connection") != "local" || len(local.GroupNames()) > 0 {
		t.Errorf("%+v", local)
	}
	if err := inv.GroupBy("localhost", "g", []string{"all"}); err != nil || names(inv.Group("g").Hosts()) != "localhost" || inv.Host("::1").Name != "localhost" {
		t.Error("it cannot join a group", err)
	}
	if got := names(inv.Group("all").Hosts()); got != "h" {
		t.Error("all has", got)
	}
}

func TestChangesLeaveReadersAloneAndSurviveAReload(t *testing.T) {
	inv, _ := load(t, map[string]string{"h": "old x=1"})
	old, ungrouped, version := inv.Host("old").Vars(), inv.Group("ungrouped").Hosts(), inv.Version()
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 100 {
				hosts, _ := inv.Match([]string{"all"})
				for _, host := range hosts {
					host.GroupNames()
					host.Vars().Names()
				}
			}
		})
	}
	for _, wantChanged := range []bool{true, false} {
		draft := inv.Draft()
		for _, want := range []bool{wantChanged, false} {
			added, set := draft.AddHost("new:2222", nil, nil), draft.AddHost("old", nil, value.DictOf("x", 2))
			if grouped, err := draft.GroupBy("old", "g", []string{"parent"}); added != want || set != want || grouped != want || err != nil {
				t.Error(added, set, grouped, err)
			}
		}
		if err := draft.Apply(); err != nil {
			t.Error(err)
		}
	}
	if err := inv.Reload(); err != nil {
		t.Fatal(err)
	}
	readers.Wait()
	got := fmt.Sprint(old.At("x"), inv.Host("old").Vars().At("x"), inv.Host("old").GroupNames(), inv.Host("new").Vars().At("ansible_ssh_port"))
	if got != "1 2 [g parent] 2222" || names(ungrouped) != "old" || names(inv.Group("ungrouped").Hosts()) != "new" || inv.Version() == version {
		t.Error(got)
	}
}

func TestAHostsNameCannotLeadOutOfHostVars(t *testing.T) {
	dir := testbed.Tree(t, map[string]string{"host_vars/a.b.yml": "x: 1", "host_vars/list": "[1]", "other.yml": "x: 2"})
	inv, _ := load(t, map[string]string{"h": "h"})
	for name, want := range map[string]int{"a.b": 1, "a": 0, "../other": 0} {
		if layers, err := inv.HostVars(dir, name); len(layers) != want || err != nil {
			t.Errorf("%s has %d files, %v", name, len(layers), err)
		}
	}
	if _, err := inv.HostVars(dir, "list"); err == nil {
		t.Error("a list was taken for variables")
	}
}

func FuzzINIAndPatterns(f *testing.F) {
	f.Add("a[1:2]:22 x='1' # c\n[g:children]\nh\n[h]\nb\n[g:vars]\ny=[1]", "g[0:1],!~a.,&*")
	f.Fuzz(func(t *testing.T, text, pattern string) {
		if strings.HasPrefix(text, "#!") || len(text) > 200 {
			t.Skip()
		}
		inv, _ := load(t, map[string]string{"h.ini": text})
		hosts, _ := inv.Match([]string{pattern})
		for _, host := range hosts {
			if inv.Host(host.Name) != host {
				t.Fatalf("%s is not in the inventory", host.Name)
			}
		}
	})
}

func BenchmarkTenThousandHosts(b *testing.B) {
	var text strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&text, "[g%d]\nh%d.example.com ansible_host=10.0.%d.%d rack=%[1]d\n", i/100, i, i/250, i%250)
	}
	dir := testbed.Tree(b, map[string]string{"hosts": text.String()})
	for b.Loop() {
		inv, _ := inventory.Load([]string{dir}, inventory.Options{})
		if hosts, _ := inv.Match([]string{"all"}); len(hosts) != 10000 {
			b.Fatal(len(hosts))
		}
	}
}

func TestAGroupedHostLeavesUngrouped(t *testing.T) {
	inv, _ := load(t, map[string]string{"h.ini": "a\nb\nc\n[g]\nc"})
	before := inv.Group(inventory.Ungrouped).OwnHosts()
	for _, group := range []string{"g", inventory.Ungrouped} {
		if err := inv.GroupBy("a", group, nil); err != nil {
			t.Fatal(err)
		}
	}
	ungrouped := inv.Group(inventory.Ungrouped)
	if got := fmt.Sprint(names(before), ", ", names(ungrouped.OwnHosts()), ", ", names(ungrouped.Hosts())); got != "a b, b, b" {
		t.Error(got)
	}
}

func TestEveryStaleNameIsReportedAndOnlyTheFirstFewGetAHint(t *testing.T) {
	var hints []string
	inv, err := inventory.Load([]string{"web1,web2"}, inventory.Options{Warn: func(w diag.Warning) { hints = append(hints, w.Hint) }})
	if err != nil {
		t.Fatal(err)
	}
	hosts, err := inv.Match([]string{strings.Repeat("wbe1,", 100) + "all,!web1"})
	if err != nil || names(hosts) != "web2" || len(hints) != 100 || hints[0] != "Did you mean 'web1'?" || hints[99] != "" {
		t.Errorf("got %s, %v, with the hints %q", names(hosts), err, hints)
	}
}
