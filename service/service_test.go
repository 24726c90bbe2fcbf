package service_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/service"
)

const touchHost = `shell: "echo x >> {{ marks }}/{{ inventory_hostname }}"`

// touches lists the hosts that touchHost ran on, each as often as it did.
func (l *lab) touches() (hosts string) {
	entries, err := os.ReadDir(l.marks)
	l.check(err)
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(l.marks, entry.Name()))
		hosts += strings.Repeat(entry.Name()+" ", strings.Count(string(text), "x\n"))
	}
	return strings.TrimSpace(hosts)
}

func TestReview(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{
		"hosts":                     "c\n[web]\nb\na\n[all:vars]\nansible_connection=local\n",
		"roles/r/tasks/main.yml":    "- {name: 'Role {{ v }}', ping: {}, tags: [t]}\n- {ping: {}, tags: [off]}",
		"roles/r/handlers/main.yml": "- {name: h, ping: {}}",
		"site.yml": "- {name: 'Play {{ v }}', hosts: web, order: shuffle, roles: [r]}\n- {hosts: localhost, tasks: [{" + touchHost + "}]}\n" +
			"- {hosts: c, tasks: [{no_such_action: {}, when: v == 2}]}",
	})
	request := service.Request{Variables: service.Variables{"v": 1}, SkipTags: []string{"False", "off"}}
	review := l.review(request)
	equal(t, fmt.Sprint(review.Targets, review.Sources), "[c b a localhost] [.]")
	equal(t, fmt.Sprint(review.Plays[0]), "{Play {{ v }} [b a] [{Role {{ v }} ping r [t] false} {h ping r [] true}]}")
	equal(t, strings.Contains(fmt.Sprint(review.Warnings), "no_such_action"), true)
	equal(t, l.touches(), "")

	again := l.review(request)
	equal(t, again.Digest, review.Digest)
	equal(t, again.ID == review.ID, false)
	request.Check = true
	equal(t, l.review(request).Digest == review.Digest, false)
	request.Limit = "web:!a"
	equal(t, fmt.Sprint(l.review(request).Targets), "[b]")
}

func TestReviewRefuses(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play("ping:"), "bad.yml": play("pnig:"), "nobody.yml": "- hosts: nobody"})
	l.write("debugged.yml", play("{ping: , debugger: always}"))
	report := func(schema string) string { return `"reports": {"r": ` + schema + `}` }
	for _, row := range []struct {
		fields string
		code   service.Code
		says   string
	}{
		{`"targets": ["a", "z"]`, service.UnknownTarget, "'z'"},
		{`"targets": ["all"]`, service.UnknownTarget, "group"},
		{`"targets": ["a*"]`, service.UnknownTarget, "'a*'"},
		{`"targets": ["localhost", "127.0.0.1"]`, service.UnknownTarget, "127.0.0.1"},
		{`"targets": ["a", "b", "a"]`, service.DuplicateTarget, `"a"`},
		{`"targets": []`, service.EmptySelection, "empty"},
		{`"limit": " , "`, service.EmptySelection, "no host"},
		{`"limit": "z"`, service.EmptySelection, "No play"},
		{`"playbook": "nobody.yml"`, service.EmptySelection, "nobody"},
		{`"limit": "@hosts"`, service.InvalidRequest, "file"},
		{`"limit": "a", "targets": ["a"]`, service.InvalidRequest, "both"},
		{`"playbook": ""`, service.InvalidRequest, "playbook"},
		{`"playbook": "missing.yml"`, service.InvalidProject, "missing.yml"},
		{`"playbook": "bad.yml"`, service.InvalidProject, "bad.yml:3"},
		{`"playbook": "debugged.yml"`, service.InvalidProject, "debugged.yml:3"},
		{`"inventory": ["hosts", "missing"]`, service.InvalidProject, "missing"},
		{`"variables": {"a-b": 1}`, service.InvalidRequest, "a-b"},
		{`"variables": {"v": "` + strings.Repeat("x", service.MaxRequestSize) + `"}`, service.RequestTooLarge, "bytes"},
		{`"variables": {"v": 1}, "secret_variables": {"v": "x"}`, service.InvalidRequest, "both"},
		{`"secret_variables": {"pin": [1234]}`, service.InvalidRequest, "number"},
		{report(`{"$ref": "file://` + l.Dir + `/hosts"}`), service.InvalidRequest, "own parts"},
		{report(`{"$ref": "other.json"}`), service.InvalidRequest, "own parts"},
		{report(`{"allOf": [{"$ref": "#"}]}`), service.InvalidRequest, "recursive"},
		{report(`{"$REF": "#"}`), service.InvalidRequest, "recursive"},
		{report(`{"$dynamicRef": "#x"}`), service.InvalidRequest, "$dynamicRef"},
		{report(`{"$schema": "draft-3"}`), service.InvalidRequest, "draft-3"},
		{report(`{"pattern": "("}`), service.InvalidRequest, "pattern"},
		{report(`null`), service.InvalidRequest, "null"},
	} {
		t.Run(fmt.Sprintf("%.40s", row.fields), func(t *testing.T) {
			request := service.Request{Playbook: "site.yml"}
			if err := json.Unmarshal([]byte("{"+row.fields+"}"), &request); err != nil {
				t.Fatal(err)
			}
			_, err := l.Review(t.Context(), request)
			if message := refused(t, err, row.code); !strings.Contains(message, row.says) {
				t.Errorf("%q does not mention %q", message, row.says)
			}
		})
	}
}

func TestTheDebuggerEndsNoRun(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play("{fail: , debugger: on_failed}")})
	equal(t, brief(l.run(onA)), "failed/execution/2 a=failed")
}

func TestAPasswordFileIsNoInventory(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play("ping:"), "keys/vault": "sesame", "become": "sesame", "fleet/hosts": "a", "fleet/.key": "sesame"})
	l.check(os.Symlink("become", l.Dir+"/link"))
	l.Env = append(l.Env, "ANSIBLE_VAULT_IDENTITY_LIST=one@keys/vault,fleet/.key", "ANSIBLE_BECOME_PASSWORD_FILE=become")
	for _, source := range []string{"keys/vault", "keys", "become", "link", "fleet/.key"} {
		_, err := l.Review(t.Context(), service.Request{Playbook: "site.yml", Inventory: []string{source}})
		refused(t, err, service.InvalidRequest)
	}
	equal(t, fmt.Sprint(l.review(service.Request{Inventory: []string{"fleet"}}).Targets), "[a]")
}

func TestAMissingProjectIsNamed(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	l.Dir += "/missing"
	_, err := l.Review(t.Context(), service.Request{Playbook: "site.yml"})
	equal(t, strings.Contains(refused(t, err, service.Unavailable), l.Dir), true)
}

func TestExecuteRefusesWhatHasChanged(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	const collection = "/ansible_collections/ns/"
	l := newLab(t, map[string]string{
		"site.yml":                         "- {hosts: web, roles: [shared, ns.used.r], tasks: [{" + touchHost + "}]}\n- hosts: db",
		"templates/t.j2":                   "{{ 1 | ns.mentioned.f }}",
		"inventory.sh":                     "#!/bin/sh\ncat " + outside + "/cloud.json",
		outside + "/linked/file":           "",
		outside + "/cloud.json":            `{"web": ["a"], "db": ["b"], "all": {"vars": {"ansible_connection": "local"}}, "_meta": {"hostvars": {}}}`,
		outside + "/shared/tasks/main.yml": "- ping:",
		outside + collection + "used/roles/r/tasks/main.yml": "- ping:",
		outside + collection + "mentioned/README":            "",
	})
	l.Env = append(l.Env, "ANSIBLE_ROLES_PATH="+outside, "ANSIBLE_COLLECTIONS_PATH="+outside)
	l.check(os.Symlink(outside+"/linked", l.Dir+"/link"))
	l.check(os.Symlink(l.Dir, l.Dir+"/templates/circle"))
	review := l.review(service.Request{Inventory: []string{"inventory.sh"}})
	try := func(path, content string, code service.Code) {
		t.Helper()
		before, missing := os.ReadFile(path)
		l.write(path, content)
		_, err := l.Execute(t.Context(), review)
		refused(t, err, code)
		if l.write(path, string(before)); missing != nil {
			l.check(os.Remove(path))
		}
	}
	for _, path := range []string{
		l.Dir + "/site.yml", l.Dir + "/host_vars/a.yml", l.Dir + "/inventory.sh", outside + "/linked/file", outside + "/shared/files/new",
		outside + collection + "used/plugins/x.py", outside + collection + "mentioned/README",
	} {
		try(path, "changed: [", service.FilesChanged)
	}
	for _, groups := range []string{`"web": ["a", "c"], "db": ["b"]`, `"web": ["a", "b"], "db": ["b"]`, `"web": []`} {
		try(outside+"/cloud.json", "{"+groups+`, "_meta": {"hostvars": {}}}`, service.SelectionChanged)
	}
	for _, edit := range []func(*service.Review){
		func(r *service.Review) { r.Targets = []string{"b", "a"} },
		func(r *service.Review) { r.Request.Check = true },
		func(r *service.Review) { r.Request.SecretVariables = service.Variables{"more": "x"} },
		func(r *service.Review) { r.ID = "" },
	} {
		edited := *review
		edit(&edited)
		_, err := l.Execute(t.Context(), &edited)
		refused(t, err, service.InvalidReview)
	}
	equal(t, l.touches(), "")

	// A refusal does not use the review up, and these files are none of its business.
	for _, path := range []string{".git/index", "site.retry", outside + "/other/tasks/main.yml", outside + collection + "other/README"} {
		l.write(path, "new")
	}
	equal(t, brief(l.finish(l.start(review))), "succeeded/complete/0 a=successful b=not_started")
}

func TestPlaysRunOnTheTargetsOnly(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{
		"inventory.sh": "#!/bin/sh\n" + `[ -e "$XDG_STATE_HOME/grown" ] && more=', "late"'` + "\n" +
			`echo '{"w*": ["w1"], "all": {"hosts": ["w*", "!w1", "a,b", "a", "b"'$more'], "vars": {"ansible_connection": "local"}}, "_meta": {"hostvars": {}}}'`,
		"site.yml": play(
			`{command: "touch {{ lookup('env', 'XDG_STATE_HOME') }}/grown", delegate_to: b}`, "add_host: {name: added}", "meta: refresh_inventory",
			`assert: {that: "'late' in groups.all and 'added' in groups.all"}`,
		) + "- {hosts: 'all,localhost', tasks: [{copy: {content: \"x\\n\", dest: '{{ marks }}/{{ inventory_hostname }}'}}]}",
	})
	result := l.run(service.Request{Inventory: []string{"inventory.sh"}, Targets: []string{"w*", "a,b", "!w1"}})
	equal(t, brief(result), "succeeded/complete/0 w*=successful a,b=successful !w1=successful")
	equal(t, l.touches(), "!w1 a,b w*")
}

func TestRequestReachesThePlay(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(touchHost,
		`{set_stats: {data: {seen: ["{{ v }}", "{{ ansible_check_mode }}", "{{ ansible_limit }}"]}}, tags: [t]}`, "fail:")})
	var request service.Request
	l.check(json.Unmarshal([]byte(`{"targets": ["b"], "check": true, "tags": ["t"], "reports": {"seen": true},
		"variables": {"v": {"z": "{{ 1 + 1 }}", "a": [12345678901234567890123, 1.0]}}}`), &request))
	equal(t, string(l.run(request).Reports["seen"]), `[{"z":"{{ 1 + 1 }}","a":[12345678901234567890123,1.0]},true,"b"]`)
}

func TestAReviewRunsOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(touchHost, `copy: {content: x, dest: "{{ playbook_dir }}/written"}`, gate)})
	review := l.review(service.Request{Targets: []string{"a"}})
	runs, errs := make([]*service.Run, 6), make([]error, 6)
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() { runs[i], errs[i] = l.Execute(t.Context(), review) })
	}
	all.Wait()
	l.awaitGate()

	impatient := l.start(review)
	impatient.Cancel()
	_, err := impatient.Wait()
	refused(t, err, service.Interrupted)

	l.mark("open")
	started := 0
	for i, run := range runs {
		l.check(errs[i])
		equal(t, brief(l.finish(run)), "succeeded/complete/0 a=successful")
		equal(t, run.ID(), impatient.ID())
		for e := range run.Events(t.Context(), service.Summary, 0) {
			if e.Type == service.EventStarted {
				started++
			}
		}
	}
	equal(t, started, 1)
	equal(t, l.touches(), "a")
}

func TestProgress(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(
		`{name: "On {{ inventory_hostname }}", command: "true", loop: [1, 2], notify: h}`, "{fail: {}, ignore_errors: true}",
	) + "  name: \"{{ 1 + 1 }}\"\n  handlers: [{name: h, debug: {}, when: false}]\n"})
	run := l.start(l.review(service.Request{Targets: []string{"c", "a"}, Variables: service.Variables{}}))
	l.finish(run)
	tell := func(mode service.Mode, after int) (story string) {
		for e := range run.Events(t.Context(), mode, after) {
			switch story += " " + string(e.Type); {
			case e.Host != nil && e.Host.Index == 1:
				story = strings.TrimSuffix(story, " host")
				equal(t, e.Host.Name, "a")
			case e.Host != nil:
				story += fmt.Sprintf("(%s %s)", e.Host.Name, e.Host.State)
			case e.Task != nil:
				story += "(" + e.Task.Name + ")"
			case e.Play != nil:
				story += "(" + e.Play.Name + ")"
			case e.Totals != nil:
				story += fmt.Sprint(*e.Totals)
			}
		}
		return story
	}
	const first, second, third = " totals{1 0 2 0 0 0 0 0}", " totals{2 0 2 0 0 0 2 0}", " totals{3 0 2 2 0 0 2 0} result"
	equal(t, tell(service.Summary, 0), " started play({{ 1 + 1 }})"+first+second+third)
	equal(t, tell(service.Detail, 2),
		" task(On {{ inventory_hostname }}) host(c changed)"+first+" task(fail) host(c ignored)"+second+" task(h) host(c skipped)"+third)
}

func TestNoLaunchWithoutTheStore(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(touchHost)})
	l.Env = append(l.Env, "MUSTER_RECORD=0") // which is for plain runs
	review := l.review(service.Request{Targets: []string{"a"}})
	l.write(l.state+"/muster", "a file where the folder should be")
	_, err := l.Execute(t.Context(), review)
	refused(t, err, service.StoreUnavailable)
	equal(t, l.touches(), "")

	l.check(os.Remove(l.state + "/muster"))
	l.agrees(review, l.start(review), "succeeded/complete/0 a=successful")
}

func TestWithoutMuster(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play("ping:")})
	review := l.review(service.Request{})
	for _, l.Binary = range []string{l.marks + "/missing", "true"} {
		_, err := l.Capabilities(t.Context())
		refused(t, err, service.Unavailable)
		_, err = l.Execute(t.Context(), review)
		refused(t, err, service.Unavailable)
	}
}

func TestCommands(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play(`assert: {that: "word == 'sesame'"}`)})
	call := func(input any, exit int, schema string, args ...string) string {
		t.Helper()
		cmd := l.command(input, append([]string{"service", "--project", l.Dir}, args...)...)
		cmd.Dir = l.marks
		out, _ := cmd.Output()
		equal(t, cmd.ProcessState.ExitCode(), exit)
		for line := range strings.Lines(string(out)) {
			conform(t, schema, line)
		}
		return string(out)
	}
	mentions(t, call("", 0, "capabilities.json", "capabilities"), `"api_version":"1.1"`)
	for _, bad := range []string{
		"", "{", `{"playbook": "site.yml", "check_mode": true}`, `{"playbook": "site.yml"} {}`,
		`{"playbook": "site.yml", "targets": null}`, `{"playbook": "site.yml", "limit": ""}`,
	} {
		mentions(t, call(bad, 1, "event.json", "review"), `"code":"invalid_request"`)
	}
	review := call("\ufeff{\"playbook\": \"site.yml\",\r\n\"secret_variables\": {\"word\": \"sesame\"}}\r\n", 0, "review.json", "review")
	equal(t, strings.Contains(review, "sesame"), false)
	mentions(t, call(review, 1, "event.json", "execute"), `"code":"invalid_review"`)
	review = strings.Replace(review, `"request":{`, `"request":{"secret_variables":{"word":"sesame"},`, 1)
	mentions(t, call(review, 1, "event.json", "execute", "--progress", "all"), `"code":"invalid_request"`)
	mentions(t, call(review, 0, "event.json", "execute", "--progress", "detail"), `"type":"host"`)
	mentions(t, call(review, 0, "event.json", "execute"), `"type":"joined"`)
	mentions(t, call(call(`{"playbook": "site.yml"}`, 0, "review.json", "review"), 2, "event.json", "execute"), `"failed":3`)

	l.write("ansible.cfg", "not a configuration")
	mentions(t, call(`{"playbook": "site.yml"}`, 1, "event.json", "review"), `"stage":"config"`)
}
