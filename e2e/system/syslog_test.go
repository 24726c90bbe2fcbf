//go:build privileged

package system

import (
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/internal/testbed"
)

func TestSyslog(t *testing.T) {
	t.Parallel()
	dir, programs := t.TempDir(), testbed.Programs(t)
	root := testbed.NewRoot(t, dir, programs)
	daemon, err := net.ListenPacket("unixgram", root.Path("/dev/log"))
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	logged := make(chan string)
	go func() {
		lines, line := "", make([]byte, 1<<16)
		for !strings.Contains(lines, "data=last") {
			n, _, err := daemon.ReadFrom(line)
			if err != nil {
				return
			}
			lines += regexp.MustCompile(`>\w+ +\d+ [\d:]+ `).ReplaceAllString(string(line[:n]), ">") + "\n" // Python gives the time
		}
		logged <- lines
	}()
	if err := os.Mkdir(dir+"/library", 0o755); err != nil {
		t.Fatal(err)
	}
	write(t, dir+"/library/mine.py", "#!/usr/bin/python\nfrom ansible.module_utils.basic import AnsibleModule\nAnsibleModule({'x': {}}).exit_json()\n")
	write(t, dir+"/play.yml", `- hosts: localhost
  gather_facts: false
  vars: {ansible_python_interpreter: /usr/bin/python3, audit: &audit {ansible_target_log_info: ticket 7, ansible_syslog_facility: LOG_LOCAL3}}
  tasks:
    - ansible.builtin.ping:
    - {shell: "true", vars: *audit}
    - {ping: {data: "{{ item }}"}, loop: [a, b]}
    - {ping: {data: hidden}, no_log: true}
    - {ping: {data: hidden}, vars: {ansible_no_target_syslog: true}}
    - copy: {dest: /tmp/f, content: hidden}
    - command: echo {{ token }} {{ token | b64encode }}
    - {command: "true", async: 60, poll: 0}
    - {mine: {x: 1}, vars: *audit}
    - {mine: {x: hidden}, vars: {ansible_no_target_syslog: true}}
    - mine: {x: "{{ token }}"}
    - {mine: {x: 2}, vars: &slow {<<: *audit, ansible_muster_slow_way: always}}
    - {mine: {x: "{{ token }}"}, vars: *slow}
    - {mine: {x: "{{ token }}"}, vars: *slow, no_log: true}
    - {mine: {x: "{{ token }}"}, vars: {<<: *slow, ansible_no_target_syslog: true}}
    - ping: {data: last}
`)
	root.Sh(t, "cd "+dir+"; export HOME=$PWD MUSTER_PYTHON="+testbed.AnsiblePython(t)+" PATH="+programs+`:$PATH
		echo word >password; echo 'token: hunter2222' >secret.yml; muster vault encrypt --vault-password-file password secret.yml
		muster playbook --vault-password-file password -e @secret.yml play.yml`)
	want := `<14>ansible-ansible.builtin.ping: Invoked with
<158>ansible-ansible.legacy.command: ticket 7 Invoked with _raw_params=true
<14>ansible-ping: Invoked with data=a
<14>ansible-ping: Invoked with data=b
<14>ansible-ansible.legacy.copy: Invoked with dest=/tmp/f
<14>ansible-ansible.legacy.command: Invoked with _raw_params=echo ******** ********
<14>ansible-ansible.legacy.command: Invoked with _raw_params=true
<158>ansible-mine: ticket 7 Invoked with x=1
<14>ansible-mine: Invoked with x=NOT_LOGGING_PARAMETER
<158>ansible-mine: ticket 7 Invoked with x=2
<158>ansible-mine: ticket 7 Invoked with x=NOT_LOGGING_PARAMETER
<14>ansible-ping: Invoked with data=last
`
	if diff := udiff.Unified("want", "got", want, <-logged); diff != "" {
		t.Error(diff)
	}
}
