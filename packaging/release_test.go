//go:build release

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

const (
	module = "github.com/muster/muster"
	number = "0.9.8-rc.7"
)

// sh runs a script in a folder, with more variables, and returns its output.
func sh(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func want(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("no %q in:\n%s", text, output)
		}
	}
}

// overSSH runs a module of each helper on a host, from outside the checkout.
func overSSH(t *testing.T, muster, vars string) string {
	t.Helper()
	dir := t.TempDir()
	out := sh(t, dir, `echo "host $VARS" >hosts
		echo '- {hosts: all, tasks: [wait_for: {path: /}, debug: {msg: "on {{ ansible_facts.architecture }}"}]}' >more.yml
		"$MUSTER" playbook -vvv -i hosts more.yml`, "MUSTER="+muster, "HOME="+dir, "VARS="+testbed.StartSSHD(t).Vars()+" "+vars)
	want(t, out, "ESTABLISH SSH", "SEND muster-helper-full", "ok=3 ")
	return out
}

// works tries an installed muster as a new user would.
func works(t *testing.T, muster string) {
	t.Helper()
	dir := t.TempDir()
	sh(t, "..", `cp -R examples "$TO"`, "TO="+dir)
	out := sh(t, dir, `"$MUSTER" --version; for run in 1 2; do "$MUSTER" playbook examples/hello.yml; done`,
		"MUSTER="+muster, "HOME="+dir, "TMPDIR="+dir, "PATH=/usr/bin:/bin")
	want(t, out, "muster version = "+number+" ", "ok=5    changed=3 ", "ok=4    changed=0 ")
	overSSH(t, muster, "")
}

// TestRelease builds for this controller only, since each further one is a whole compilation.
func TestRelease(t *testing.T) {
	platform, dist := runtime.GOOS+"-"+runtime.GOARCH, t.TempDir()
	name := "muster-" + number + "-" + platform
	if err := run(number, []string{platform}, dist); err != nil {
		t.Fatal(err)
	}
	want(t, sh(t, dist, "sha256sum -c SHA256SUMS; tar -xzf "+name+".tar.gz"), ".tar.gz: OK", ".deb: OK")
	unpacked := filepath.Join(dist, name)

	t.Run("archive", func(t *testing.T) {
		want(t, sh(t, unpacked, "cat LICENSE; grep ^==== THIRD-PARTY-NOTICES"), "Apache License", "= Go =", "github.com/spf13/cobra")
		link := filepath.Join(t.TempDir(), "muster")
		sh(t, unpacked, `ln -s "$PWD/bin/muster" "$LINK"`, "LINK="+link)
		works(t, link)
		want(t, sh(t, unpacked, `"$LINK" cluster --version`, "LINK="+link), number)
	})
	t.Run("deb", func(t *testing.T) {
		root := t.TempDir()
		out := sh(t, dist, `mkdir -p "$ROOT/var/lib/dpkg"
			dpkg="dpkg --root=$ROOT --log=/dev/null --force-not-root --force-depends --force-bad-path"
			$dpkg --install ./*.deb; $dpkg --status muster`, "ROOT="+root)
		want(t, out, "Status: install ok installed", "Version: 0.9.8~rc.7")
		works(t, filepath.Join(root, "usr/bin/muster"))
		want(t, sh(t, root, "usr/bin/muster cluster --version"), number)
	})
	t.Run("the same bytes again", func(t *testing.T) {
		again, err := release(number, []string{platform})
		if err != nil || len(again) != 2 {
			t.Fatalf("%d files, %v", len(again), err)
		}
		for name, content := range again {
			if first, err := os.ReadFile(filepath.Join(dist, name)); err != nil || !bytes.Equal(first, content) {
				t.Errorf("%s differs: %v", name, err)
			}
		}
	})
	for arch, machine := range map[string]string{"arm64": "aarch64", "arm": "arm"} {
		t.Run(arch+" under QEMU", func(t *testing.T) { underQEMU(t, unpacked, arch, machine) })
	}
}

// underQEMU has a host claim another machine, and puts in place of that machine's helpers scripts that emulate them.
// That needs no binfmt_misc, which is the whole kernel's.
func underQEMU(t *testing.T, unpacked, arch, machine string) {
	dir := t.TempDir()
	sh(t, dir, `program() { printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"; }
		mkdir fake; cp "$FROM/bin/muster" .
		program fake/uname "echo Linux $(echo $MACHINE | sed s/arm/armv7l/)"
		program shell "PATH=$PWD/fake:\$PATH exec /bin/sh \"\$@\""
		for name in muster-helper muster-helper-full; do
			program $name-linux-$ARCH "exec qemu-$MACHINE-static $FROM/lib/muster/$name-linux-$ARCH \"\$@\""
		done`, "FROM="+unpacked, "ARCH="+arch, "MACHINE="+machine)
	want(t, overSSH(t, filepath.Join(dir, "muster"), "ansible_shell_executable="+dir+"/shell"), `"msg": "on `+machine)
}

// TestGoInstall has git fetch the module's URL from a copy of this tree, and takes the dependencies from the module
// cache. The usual proxy is asked only for what that lacks, such as the go.mod of a module that no build needed.
func TestGoInstall(t *testing.T) {
	dir := t.TempDir()
	sh(t, "..", `git init -q --bare "$DIR/muster"
		git="git --git-dir=$DIR/muster --work-tree=. -c user.name=test -c user.email=test@example.invalid"
		$git add -A; $git commit -qm snapshot; $git tag "v$NUMBER"
		proxy=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY); cd "$DIR"
		export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$DIR/muster.insteadOf" GIT_CONFIG_VALUE_0="https://$MODULE"
		export GOPROXY="$proxy" GONOPROXY="$MODULE" GOSUMDB=off GOMODCACHE="$DIR/modules" GOBIN="$DIR/bin"
		CGO_ENABLED=0 GOFLAGS='-trimpath -modcacherw' go install "$MODULE/cmd/...@v$NUMBER"`, "DIR="+dir, "MODULE="+module, "NUMBER="+number)
	works(t, filepath.Join(dir, "bin/muster"))
}
