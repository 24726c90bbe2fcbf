//go:build plugins

package plugins

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// powershell returns an environment in which PowerShell 7 for Linux has the name of Windows's.
func powershell(t *testing.T) []string {
	dir := t.TempDir()
	for _, name := range []string{"PowerShell", "powershell", "pwsh"} {
		check(t, os.Symlink(lab(t, "powershell/pwsh"), filepath.Join(dir, name)))
	}
	return []string{"PATH=" + dir + ":/usr/bin:/bin", "HOME=" + dir, "TEMP=" + dir, "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
}

func TestPowerShell(t *testing.T) {
	overHTTP := func(t *testing.T, vars string) string {
		server := httptest.NewServer(&wsman{t: t, env: powershell(t), streams: map[string]*stream{}})
		t.Cleanup(server.Close)
		return "ansible_host=127.0.0.1 ansible_user=ann ansible_password=secret ansible_port=" + server.URL[strings.LastIndexByte(server.URL, ':')+1:] + " " + vars
	}
	for name, reach := range map[string]func(*testing.T) (vars, why string){
		"ssh": func(t *testing.T) (string, string) {
			server := testbed.StartSSHD(t, "SetEnv "+strings.Join(powershell(t), " "))
			return fmt.Sprintf("ansible_host=%s ansible_port=%d ansible_private_key_file=%s ansible_connection=ssh ansible_shell_type=cmd", server.Host, server.Port, server.KeyFile), "the shell cmd"
		},
		"winrm": func(t *testing.T) (string, string) {
			return overHTTP(t, "ansible_connection=winrm ansible_winrm_scheme=http ansible_winrm_transport=basic ansible_winrm_connection_timeout=300"), "the connection winrm"
		},
		"psrp": func(t *testing.T) (string, string) {
			if exec.Command(lab(t, "bin/python"), "-c", "import pypsrp").Run() != nil {
				testbed.Lacks(t, "pypsrp", "pip install pypsrp, with the lab's Python")
			}
			return overHTTP(t, "ansible_connection=psrp ansible_psrp_protocol=http ansible_psrp_auth=basic ansible_psrp_message_encryption=never "+
				"ansible_psrp_operation_timeout=290 ansible_psrp_read_timeout=300"), "the connection psrp"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			vars, why := reach(t)
			wantWay(t, play{playbook: "powershell.yml", hostVars: vars}.run(t), why)
		})
	}
}
