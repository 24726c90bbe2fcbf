package system

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// These edit only files of their own. What changes a system is tested in e2e/system.
func TestConformance(t *testing.T) {
	moduletest.Conform(t, slices.Concat(Modules(), RareModules()), []moduletest.Case{
		{
			Name: "cron keeps other bytes", Before: "# caf\xe9\r\n#Ansible: a\n* * * * * root old",
			Task:  "cron: {name: a, job: new, user: root, cron_file: $DIR/f, special_time: daily}",
			After: "# caf\xe9\r\n#Ansible: a\n@daily root new\n", Returns: "jobs: [a]", Differs: "Ansible ends every line in LF",
		},
		{Name: "cron mark on the last line", Before: "A=1\n#Ansible: a\n", Task: "cron: {name: a, state: absent, cron_file: $DIR/f}", OK: true},
		{Name: "cron variable from a block", Before: "\n", Task: `cron: {name: A, env: true, value: "x\n", user: root, cron_file: $DIR/f}`, After: "A=\"x\"\n\n", Differs: "Ansible puts the closing quote on a line of its own"},
		{Name: "cron line break", Before: "\n", Task: `cron: {name: a, job: "x\n* * * * * root y", user: root, cron_file: $DIR/f}`, Fails: "line break", Differs: "Ansible writes a second job"},
		{
			Name: "sysctl last value counts", Before: "# a.b=1\na.b = 2\r\nc = 3\r\na.b=1\n",
			Task: "sysctl: {name: a.b, value: 2, reload: false, sysctl_file: $DIR/f}", After: "# a.b=1\na.b=2\r\nc = 3\r\n", Differs: "Ansible reformats the other lines",
		},
		{
			Name: "sysctl behind a BOM", Before: "\ufeffa.b=1\r\nc=3", Task: "sysctl: {name: a.b, value: 2, reload: false, sysctl_file: $DIR/f}",
			After: "\ufeffa.b=2\r\nc=3", Differs: "Ansible reformats the other lines",
		},
		{Name: "cron takes no CR", Before: "A=1\r\n", Task: "cron: {name: B, env: true, value: x, user: root, cron_file: $DIR/f}", After: "B=\"x\"\nA=1\r\n", Differs: "Ansible ends every line in LF"},
		{Name: "fstab without a source", Task: "mount: {path: /x, src: null, fstype: xfs, state: present, fstab: $DIR/f}", Fails: "cannot be empty"},
		{Name: "sysctl truth", Before: "a.b = 1", Task: "sysctl: {name: a.b, value: true, reload: false, sysctl_file: $DIR/f}", OK: true},
		{Name: "sysctl new file", Task: "sysctl: {name: a.b, value: 1 2, reload: false, sysctl_file: $DIR/f}", After: "a.b=1 2\n"},
		{Name: "fstab spacing", Before: "/dev/a\t/x\\040y  xfs defaults 0\t0\n", Task: "mount: {path: /x y, src: /dev/a, fstype: xfs, state: present, fstab: $DIR/f}", OK: true},
		{Name: "fstab short line", Before: "/dev/a /x xfs defaults\n", Task: "mount: {path: /x, src: /dev/a, fstype: xfs, state: present, fstab: $DIR/f}", After: "/dev/a /x xfs defaults 0 0\n"},
		{
			Name: "fstab second swap", Before: "/dev/a none swap sw 0 0\n",
			Task:  "mount: {path: none, src: /dev/b, fstype: swap, opts: sw, state: present, fstab: $DIR/f, backup: true}",
			After: "/dev/a none swap sw 0 0\n/dev/b none swap sw 0 0\n", Then: "ls f.*~", Varies: "backup_file FILES",
		},
		{Name: "fstab removal", Before: "# /x\n/dev/a /x xfs ro 0 2\n", Task: "mount: {path: /x, state: absent_from_fstab, fstab: $DIR/f}", After: "# /x\n"},
		{
			Name: "limits minimum", Before: "ann hard nproc unlimited # why\n",
			Task:  "pam_limits: {domain: ann, limit_type: hard, limit_item: nproc, value: 9, use_min: true, dest: $DIR/f}",
			After: "ann\thard\tnproc\t9\t# why\n", Differs: "Ansible adds a blank line after a comment that it keeps",
		},
		{Name: "limits new line", Before: "# limits\n", Task: "pam_limits: {domain: ann, limit_type: soft, limit_item: core, value: 0, dest: $DIR/f}", After: "# limits\nann\tsoft\tcore\t0\n"},
		{Name: "limits range", Task: "pam_limits: {domain: ann, limit_type: hard, limit_item: nice, value: 20, dest: $DIR/f}", Fails: "is invalid"},
		{
			Name: "mount facts", Before: "UUID=12-ab /nowhere vfat ro 0 2\n", Task: "mount_facts: {sources: [$DIR/f]}", OK: true,
			Returns: "ansible_facts: {mount_points: {/nowhere: {uuid: 12-ab, passno: 2}}}",
		},
	})
}

// standIns puts scripts on the PATH of the calls that it makes.
func standIns(t *testing.T, dir string, scripts map[string]string) func(name string, args ...any) *wire.Result {
	for name, script := range scripts {
		if err := os.WriteFile(dir+"/"+name, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return func(name string, args ...any) *wire.Result {
		call := &wire.Call{Module: name, Args: value.DictOf(args...), Dir: dir, Env: []string{"PATH=" + dir + ":" + os.Getenv("PATH")}}
		return slices.Concat(Modules(), RareModules()).Run(t.Context(), call)
	}
}

func TestCrontabEditsAtOnceAreAllKept(t *testing.T) {
	dir := t.TempDir()
	run := standIns(t, dir, map[string]string{"crontab": `if [ "$1" = -l ]; then cat table; else cat >$$ && mv $$ table; fi`})
	var all sync.WaitGroup
	for i := range 10 {
		all.Go(func() { run("cron", "name", i, "job", i) })
	}
	all.Wait()
	moduletest.Sh(t, dir, "test $(sort -u table | wc -l) = 20")
}

func TestAFailedMountTakesBackOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	moduletest.Sh(t, dir, "echo '# old' >fstab")
	run := standIns(t, dir, map[string]string{"mount": "echo '# other' >>fstab; exit 32"})
	if v := run("mount", "path", dir+"/a/b", "src", "x", "fstype", "xfs", "state", "mounted", "fstab", "fstab").Values; v.At("failed") != true {
		t.Errorf("got %s", value.Repr(v))
	}
	moduletest.Sh(t, dir, `printf '# old\n# other\n' | cmp - fstab; test ! -e a`)
}

func TestRedHatAlternatives(t *testing.T) {
	group := parseLinkGroup("java - status is manual.\n link currently points to /j/17\n/j/17 - family jdk-17 priority 170\n follower jar: /j/jar\n follower x: (null)\n")
	if c := group.choices[group.current]; !group.manual || c == nil || c.family != "jdk-17" || c.priority != 170 || len(c.followers) != 1 {
		t.Errorf("got %+v with %+v", group, c)
	}
}

func TestProcPath(t *testing.T) {
	for _, name := range []string{"net.ipv4.conf.eth0/5.forwarding", "net/ipv4/conf/eth0.5/forwarding"} {
		if got := inspect.SysctlPath(name); got != "/proc/sys/net/ipv4/conf/eth0.5/forwarding" {
			t.Errorf("%s is at %s", name, got)
		}
	}
}

func TestTimezoneReturnsItsDiffUnasked(t *testing.T) {
	call := &wire.Call{Module: "timezone", Args: value.DictOf("name", "Pacific/Chatham"), Check: true}
	diff := slices.Concat(Modules(), RareModules()).Run(t.Context(), call).Values.Dict("diff")
	if diff.Dict("after").At("name") != "Pacific/Chatham" || !value.Truth(diff.Dict("before").At("name")) {
		t.Errorf("got %s", value.Repr(diff))
	}
}
