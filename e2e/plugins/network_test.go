//go:build plugins

package plugins

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func loginVars(server *testbed.SSHD, user string) string {
	return fmt.Sprintf("ansible_host=%s ansible_port=%d ansible_user=%s ansible_password=secret ", server.Host, server.Port, user)
}

// TestNetworkCLI configures FRR, whose vtysh is the login shell and is near enough to IOS for Cisco's plugins and modules.
func TestNetworkCLI(t *testing.T) {
	t.Parallel()
	root := testbed.NewRoot(t)
	unpack(t, root)
	root.AddUser(t, "operator1", "secret", "")
	root.Sh(t, `groupadd frrvty; useradd -G frrvty frr; usermod -G frrvty,frr -s /usr/bin/vtysh operator1; install -d -o frr -g frr /run/frr /var/log/frr
		chown -R frr: /etc/frr; chmod -R g+rX /etc/frr; echo 'username operator1 nopassword' >/etc/frr/vtysh.conf`)
	vtysh := func(command string) *exec.Cmd { return root.Command("vtysh", "-c", command) }
	for daemon, probe := range map[string]string{"zebra": "show interface", "bgpd": "show bgp summary"} { // each with a network of its own
		serve(t, root.Command("unshare", "--net", "/usr/lib/frr/"+daemon, "-P", "0"), func() *exec.Cmd { return vtysh(probe) })
	}
	server := root.StartSSHD(t, "SetEnv VTYSH_PAGER=cat")
	vars := loginVars(server, "operator1") + "ansible_connection=ansible.netcommon.network_cli ansible_network_os=cisco.ios.ios ansible_network_cli_ssh_type=paramiko"
	wantWay(t, play{playbook: "network_cli.yml", hostVars: vars}.run(t), "the connection ansible.netcommon.network_cli")
	if config, err := vtysh("show running-config").Output(); !strings.Contains(string(config), "neighbor 192.0.2.7 remote-as 64501") {
		t.Errorf("%v: the router has:\n%s", err, config)
	}
	if logins := server.Logged("Accepted password"); logins != 2 {
		t.Errorf("%d logins, want one before reset_connection and one after", logins)
	}
	if !*ansible { // the session ends with the run
		serve(t, exec.Command("true"), func() *exec.Cmd { return root.Command("sh", "-c", "! pgrep -u operator1") })
	}
}

func TestNetconf(t *testing.T) {
	t.Parallel()
	root := testbed.NewRoot(t)
	unpack(t, root)
	root.AddUser(t, "operator1", "secret", "")
	server := root.StartSSHD(t, "Subsystem netconf /usr/sbin/netconf-subsystem")
	root.Sh(t, "rm -f /tmp/ncxserver.sock")
	serve(t, root.Command("netconfd", "--no-startup", "--superuser=operator1", "--module=ietf-system", fmt.Sprint("--port=", server.Port)),
		func() *exec.Cmd { return root.Command("chmod", "777", "/tmp/ncxserver.sock") })
	vars := loginVars(server, "operator1") + "ansible_connection=ansible.netcommon.netconf"
	wantWay(t, play{playbook: "netconf.yml", hostVars: vars}.run(t), "the connection ansible.netcommon.netconf")
}

// TestHTTPAPI has netcommon's restconf plugin talk to a stand-in, which keeps one document.
func TestHTTPAPI(t *testing.T) {
	t.Parallel()
	var (
		mu       sync.Mutex
		document = `{"system": {"contact": "nobody"}}`
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch user, password, _ := r.BasicAuth(); {
		case user != "operator1" || password != "secret" || r.URL.Path != "/restconf/data/system":
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodPut:
			body, _ := io.ReadAll(r.Body)
			document = string(body)
			w.WriteHeader(http.StatusNoContent)
		default:
			fmt.Fprint(w, document)
		}
	}))
	defer server.Close()
	vars := "ansible_host=127.0.0.1 ansible_httpapi_port=" + server.URL[strings.LastIndexByte(server.URL, ':')+1:] +
		" ansible_user=operator1 ansible_password=secret ansible_connection=ansible.netcommon.httpapi ansible_network_os=ansible.netcommon.restconf"
	wantWay(t, play{playbook: "httpapi.yml", hostVars: vars}.run(t), "the connection ansible.netcommon.httpapi")
}
