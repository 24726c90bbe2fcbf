package command

import (
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
)

func TestConformance(t *testing.T) {
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "ping", Task: "ping: {data: 1}", OK: true, Returns: "ping: '1'"},
		{Name: "getent", Task: "getent: {database: passwd, key: root}", OK: true, Returns: "ansible_facts: {getent_passwd: {}}"},
		{Name: "getent, no such key", Task: "getent: {database: group, key: -x, fail_key: no}", OK: true, Returns: "ansible_facts: {getent_group: {-x: null}}",
			Differs: "Ansible passes the key as an option"},
		{Name: "words", Env: []string{"A=x"}, Task: `command: {cmd: "printf '%s|' 'a b' $A $NOPE >f"}`, Repeats: true, Returns: "{stdout: 'a b|x|$NOPE|>f|', rc: 0}"},
		{Name: "unexpanded", Task: "command: {argv: [echo, $HOME], expand_argument_vars: no}", Repeats: true, Returns: "stdout: $HOME"},
		{Name: "the task's PATH", Given: "mkdir b; printf '#!/bin/sh\necho mine' >b/ls; chmod +x b/ls", Env: []string{"PATH=$DIR/b"},
			Task: "command: {cmd: ls}", Repeats: true, Returns: "stdout: mine"},
		{Name: "creates", Given: "mkdir d", Task: "shell: {_raw_params: 'cat >x.1', chdir: d, creates: 'x.*', stdin: a}", Then: "echo a | cmp - d/x.1"},
		{Name: "removes", Before: "a", Task: "command: {cmd: rm f, removes: f}", Then: "test ! -e f"},
		{Name: "status", Task: "shell: {cmd: 'echo e >&2; exit 3'}", Fails: "non-zero return code", Returns: "{rc: 3, stderr: e, changed: true}"},
		{Name: "chdir is no glob", Given: "mkdir 'g[1]'; touch 'g[1]/done'", Task: "command: {cmd: touch again, chdir: 'g[1]', creates: done}", OK: true},
		{Name: "signal", Task: "shell: {cmd: kill -9 $$}", Fails: "non-zero return code", Returns: "rc: -9"},
		{Name: "missing", Task: "command: {cmd: no-such-program}", Fails: "Error executing command: no-such-program: No such file", Returns: "{rc: 2, changed: false}"},
		{Name: "bad folder", Task: "command: {cmd: ls, chdir: x}", Fails: "Unable to change directory"},
		{Name: "open quote", Task: `command: {cmd: "echo 'a"}`, Fails: "No closing quotation"},
	})
}
