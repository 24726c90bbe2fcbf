package bench

import (
	"fmt"
	"strings"
)

// A project is the files of a job for the controller alone, at a given size: hosts.ini, site.yml and what they need.
type project func(n int) map[string]string

func repeat(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i))
	}
	return text.String()
}

const (
	playHeader = "- hosts: all\n  gather_facts: false\n"
	oneHost    = "solo ansible_connection=local\n"
)

// manyHosts takes n hosts through twenty tasks: facts that build on each other, on group_vars and on a neighbour's.
func manyHosts(n int) map[string]string {
	expressions := []string{
		`{{ (fact%d | length + slot) * 7 %% 1000 }}`,
		`{{ service.name }}-{{ inventory_hostname | upper }}-{{ fact%d }}`,
		`{{ hostvars[groups.all[(slot + 1) %% (groups.all | length)]].fact%d | hash('sha1') }}`,
		`{%% for port in service.ports if port > 100 %%}{{ fact%d[:4] }}:{{ port }} {%% endfor %%}`,
	}
	return map[string]string{
		"hosts.ini":          repeat(n, func(i int) string { return fmt.Sprintf("node%d slot=%[1]d ansible_connection=local\n", i) }),
		"group_vars/all.yml": "fact0: start\nservice: {name: '{{ tier }}-api', ports: [80, 443, 8443]}\ntier: blue\n",
		"site.yml": playHeader + "  tasks:\n" + repeat(19, func(i int) string {
			return fmt.Sprintf("    - set_fact:\n        fact%d: %q\n", i+1, "v"+fmt.Sprintf(expressions[i%len(expressions)], i))
		}) + "    - debug: {msg: \"{{ groups.all | map('extract', hostvars, 'fact19') | join | hash('sha1') }}\"}\n      run_once: true\n",
	}
}

// manyRoles gives one host n roles of sixty defaults each, in chains of ten. Each role has two tasks that read them all.
func manyRoles(n int) map[string]string {
	files := map[string]string{
		"hosts.ini": oneHost,
		"site.yml":  playHeader + "  vars: {base: /srv}\n  roles:\n" + repeat(n, func(i int) string { return fmt.Sprintf("    - role%d\n", i) }),
	}
	for role := range n {
		name := func(i int) string { return fmt.Sprintf("role%d_var%d", role, i) }
		files[fmt.Sprintf("roles/role%d/defaults/main.yml", role)] = repeat(60, func(i int) string {
			if i%10 == 0 {
				return fmt.Sprintf("%s: '{{ base }}/%d'\n", name(i), role)
			}
			return fmt.Sprintf("%s: \"{{ %s | default('none') }}/%d\"\n", name(i), name(i-1), i)
		})
		ends := repeat(6, func(i int) string { return "{{ " + name(i*10+9) + " }} " })
		files[fmt.Sprintf("roles/role%d/tasks/main.yml", role)] = fmt.Sprintf(
			"- set_fact: {paths%d: '%s'}\n- debug: {msg: '{{ paths%[1]d | hash }}'}\n  when: %[3]s is search('srv')\n", role, ends, name(59))
	}
	return files
}

// manyGroups has n hosts in groups of a hundred, each with its group_vars.
func manyGroups(n int) map[string]string {
	files := map[string]string{"site.yml": playHeader, "group_vars/all.yml": "domain: example.org\n"}
	files["hosts.ini"] = repeat(n/100, func(group int) string {
		files[fmt.Sprintf("group_vars/rack%d.yml", group)] = repeat(20, func(i int) string { return fmt.Sprintf("setting%d: %d\n", i, group) })
		return fmt.Sprintf("[rack%d]\n", group) + repeat(100, func(i int) string {
			return fmt.Sprintf("rack%d-node%d ansible_host=10.%d.%d.%[2]d unit=%[2]d\n", group, i, group/250, group%250)
		})
	})
	return files
}

// manyTasks has n tasks, each of which reads the one before.
func manyTasks(n int) map[string]string {
	return map[string]string{"hosts.ini": oneHost, "site.yml": playHeader + "  vars: {step0: 0}\n  tasks:\n" + repeat(n, func(i int) string {
		return fmt.Sprintf("    - set_fact: {step%d: '{{ step%d + 1 }}'}\n", i+1, i)
	})}
}

// manyItems has one loop of n items.
func manyItems(n int) map[string]string {
	return map[string]string{"hosts.ini": oneHost, "site.yml": playHeader + fmt.Sprintf(
		"  tasks:\n    - set_fact: {'item{{ item }}': '{{ item * 2 }}'}\n      loop: '{{ range(%d) | list }}'\n      register: all\n", n)}
}
