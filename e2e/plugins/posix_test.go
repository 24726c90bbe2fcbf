//go:build plugins

package plugins

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// TestWaysToLinux runs one playbook, with become, by each way to a machine. The account ann needs a password for all.
func TestWaysToLinux(t *testing.T) {
	const paramiko = "ansible_connection=paramiko_ssh ansible_paramiko_look_for_keys=false "
	for name, c := range map[string]struct{ vars, setUp, slow string }{
		"paramiko":         {vars: paramiko},
		"paramiko, slowly": {vars: paramiko + "ansible_muster_slow_way=always", slow: "slow_way is always"},
		"become plugin":    {vars: "ansible_become_method=community.general.sudosu"},
		"both plugins":     {vars: paramiko + "ansible_become_method=community.general.sudosu"},
		"noexec":           {setUp: noexec, slow: "no helper: none of"},
		"noexec, su":       {setUp: noexec + "echo root:secret | chpasswd", vars: "ansible_become_method=su", slow: "no helper"},
		"noexec, tty":      {setUp: noexec + "echo 'Defaults requiretty' >/etc/sudoers.d/tty", slow: "no helper"},
		"s390x":            {setUp: `rm /usr/bin/uname; printf '#!/bin/sh\necho Linux s390x' >/usr/bin/uname; chmod 755 /usr/bin/uname`, slow: "no helper: there is no muster-helper-linux-s390x"},
		"head without -c":  {setUp: noexec + "ln -sf false /usr/bin/head", slow: "no helper"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := testbed.NewRoot(t)
			root.AddUser(t, "ann", "secret", "ALL=(ALL:ALL) ALL")
			root.Sh(t, c.setUp)
			server := root.StartSSHD(t)
			vars := fmt.Sprintf("ansible_host=%s ansible_port=%d ansible_user=ann ansible_password=secret ansible_become_password=secret %s", server.Host, server.Port, c.vars)
			wantWay(t, play{playbook: "linux.yml", hostVars: vars}.run(t), c.slow)
			if got := root.Sh(t, "cat /etc/made; find /home/ann -name 'ansible-tmp-*'"); got != "root\n" {
				t.Errorf("the machine has %q", got)
			}
			if name == "noexec" && !*ansible && server.Logged("Accepted password") != 2 { // the helper's try, and the control master
				t.Errorf("%d logins", server.Logged("Accepted password"))
			}
		})
	}
}

const noexec = "for d in /tmp /var/tmp /dev/shm /home/ann /run/user; do mkdir -p $d; mount -t tmpfs -o noexec none $d; done; "

// TestExecPlugins has the helper ride plugins that start a program for each command. There is no cluster behind kubectl,
// whose stand-in enters the root.
func TestExecPlugins(t *testing.T) {
	root := testbed.NewRoot(t)
	pid, bin := strings.Split(root.Path(""), "/")[2], t.TempDir()
	check(t, os.WriteFile(filepath.Join(bin, "kubectl"), []byte(`#!/bin/sh
[ "$1 $2 $3 $4 $5 $6" = "-n shop exec -i web-0 --" ] || { echo "kubectl $*" >&2; exit 1; }
shift 6; exec nsenter --target `+pid+` --mount --pid "$@"
`), 0o755))
	for _, vars := range []string{
		"ansible_connection=community.docker.nsenter ansible_nsenter_pid=" + pid,
		"ansible_connection=kubernetes.core.kubectl ansible_kubectl_namespace=shop ansible_kubectl_pod=web-0",
	} {
		root.Sh(t, "rm -f /etc/made")
		wantWay(t, play{playbook: "linux.yml", hostVars: vars + " ansible_become=false", env: []string{"PATH=" + bin + ":/usr/bin:/bin"}}.run(t), "")
		if got := root.Sh(t, "cat /etc/made"); got != "root\n" {
			t.Errorf("%s: the machine has %q", vars, got)
		}
	}
}

// TestKubectlLogsIn has the real kubectl ask a server that knows no pod.
func TestKubectlLogsIn(t *testing.T) {
	testbed.Need(t, "kubectl")
	var seen sync.Map
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testbed.NoArgumentHas(t, "sesame")
		seen.Store(r.Header.Get("Authorization")+" as "+r.Header.Get("Impersonate-User"), nil)
		http.NotFound(w, r)
	}))
	defer server.Close()
	// Without a server, kubectl would ask whatever listens on port 8080.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	defer nowhere.Close()
	dir := testbed.Tree(t, map[string]string{"empty": "", "theirs": `{current-context: c, contexts: [{name: c, context: {cluster: k, user: u}}],
  users: [{name: u, user: {as: reader}}, {name: v, user: {token: other, as: writer}}],
  clusters: [{name: k, cluster: {server: "` + server.URL + `", insecure-skip-tls-verify: true}}]}`})
	host, port, _ := strings.Cut(server.Listener.Addr().String(), ":")
	env := []string{"KUBERNETES_MASTER=" + nowhere.URL, "KUBECONFIG=" + dir + "/empty", "KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}
	const token, trusting = "ansible_kubectl_token=sesame ", "ansible_kubectl_verify_ssl=false "
	theirs := "ansible_kubectl_kubeconfig=" + dir + "/theirs "
	for _, way := range []string{"auto", "always"} {
		for vars, want := range map[string]string{
			token + trusting + "ansible_kubectl_host=" + server.URL: "Bearer sesame as ",
			token + trusting: "Bearer sesame as ", // in a pod
			token + theirs:   "Bearer sesame as reader",
			token + theirs + "ansible_kubectl_extra_args=--user=v":              "Bearer sesame as writer",
			theirs + "ansible_kubectl_user=ann ansible_kubectl_password=sesame": "Basic YW5uOnNlc2FtZQ== as reader",
		} {
			seen.Clear()
			play{playbook: "linux.yml", hostVars: vars + " ansible_connection=kubernetes.core.kubectl ansible_become=false ansible_muster_slow_way=" + way, env: env, exitCode: 4}.run(t)
			_, found := seen.LoadAndDelete(want)
			if _, other := seen.Load("Bearer other as writer"); !found || other {
				t.Errorf("%s, %s: the server did not get %s alone", way, vars, want)
			}
		}
	}
}
