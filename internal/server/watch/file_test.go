package watch

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/testbed"
)

const sample = `version: 1
timezone: Europe/Berlin
schedules:
  - name: web
    cron: "*/15 * * * *"
    mode: plan
    playbook: site.yml
    limit: web
    tags: [a, b]
    variables: {n: 12345678901234567890, m: {z: 1, a: yes}}
  - {name: db, cron: "@daily", timezone: UTC, mode: apply, playbook: site.yml, targets: db1, lock: off, start_within: 1h}
webhook:
  url: https://example.com/hush
  secret_file: hook.secret
`

func load(t *testing.T, text string) (got string) {
	dir := testbed.Tree(t, map[string]string{"site.yml": "", "s.yml": text, "url": "\ufeffhttp://example.com/x\r\n"})
	f, err := Load(filepath.Join(dir, "s.yml"), dir)
	if err != nil {
		return strings.ReplaceAll(diag.Describe(err), dir+"/", "")
	}
	for _, s := range f.Schedules {
		got += fmt.Sprintln(s.Name, s.Mode, s.When(), s.Lock, s.StartWithin, string(must(json.Marshal(s.Request))))
	}
	return got + f.WebhookURL + " " + strings.TrimPrefix(f.WebhookSecretFile, dir)
}

func TestAFileIsRead(t *testing.T) {
	testbed.Need(t, "/usr/share/zoneinfo/UTC")
	const want = `web plan */15 * * * * Europe/Berlin 10m 0s {"playbook":"site.yml","limit":"web","variables":{"m":{"z":1,"a":true},"n":12345678901234567890},"tags":["a","b"]}
db apply @daily UTC off 1h0m0s {"playbook":"site.yml","targets":["db1"]}
https://example.com/hush /hook.secret`
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.Replace(sample, "* * * *", "*\t*  * * ", 1)} {
		if got := load(t, text); got != want {
			t.Errorf("got %s", got)
		}
	}
	if got := load(t, "schedules: []\nwebhook: {url_file: url}"); got != "http://example.com/x " {
		t.Errorf("got %q", got)
	}
}

func TestFaultsHaveTheirPlaces(t *testing.T) {
	testbed.Need(t, "/usr/share/zoneinfo/UTC")
	for _, c := range [][3]string{
		{"version: 1", "version: 2", "s.yml:1:10: This file has the version 2"},
		{"Europe/Berlin", "Berlin", "s.yml:2:11: There is no time zone 'Berlin'"},
		{"name: web", "name: db", "s.yml:11:12: Another schedule has the name db"},
		{"name: web", "name: a/b", "s.yml:4:11: A name has"},
		{`"*/15 * * * *"`, "*/15 * * * *", "Put a cron expression in quotes"},
		{"*/15 * * * *", "0 */15 * * * *", "s.yml:5:11: The cron expression '0 */15 * * * *' cannot be used: it needs five fields"},
		{"*/15 * * * *", "60 * * * *", "s.yml:5:11: The cron expression '60 * * * *' cannot be used"},
		{"*/15 * * * *", "0 0 30 2 *", "no such time ever comes"},
		{"*/15 * * * *", "TZ=UTC 0 0 * * *", "under the key timezone"},
		{"*/15 * * * *", "@reboot", "cannot be used"},
		{"*/15 * * * *", "@manual", "cannot be used"},
		{"    mode: plan\n", "", "s.yml:4:5: This schedule lacks the key mode"},
		{"mode: plan", "mode: check", "s.yml:6:11: The mode is plan or apply"},
		{"playbook: site.yml", "playbook: none.yml", "s.yml:7:15: The playbook cannot be read"},
		{"limit: web", "limt: web", "s.yml:8:5: A schedule has no key 'limt'. Did you mean 'limit'?"},
		{"limit: web", "limit:", "The key limit has no value"},
		{"limit: web", "limit: [web]", "s.yml:8:12: The key limit needs text"},
		{"limit: web", "limit: web\n    limit: all", "s.yml:9:5"},
		{"limit: web", "limit: web\n    targets: a", "s.yml:8:12: A request has targets or a limit"},
		{"limit: web", "targets: []", "s.yml:8:14: The list of targets is empty"},
		{"[a, b]", "[a, 010]", "s.yml:9:15: Each item of tags must be text"},
		{"z: 1", `z: "{{ x }}"`, "The variable m is data"},
		{"z: 1", `z: .nan`, "cannot be written as JSON"},
		{"z: 1", `z: !vault "$ANSIBLE_VAULT;1.1;AES256"`, "Put templates and vaults in the project's variables"},
		{"1h", "60", "needs a time such as"},
		{"https://", "ftp://", "s.yml:13:8: The webhook's URL must start with"},
		{sample, "", "s.yml:1: The file must be a mapping"},
		{sample, "schedules: {a: 1}", "s.yml:1:12: The file needs the key schedules, with a list"},
	} {
		if got := load(t, strings.Replace(sample, c[0], c[1], 1)); !strings.Contains(got, c[2]) || strings.Contains(got, "hush") {
			t.Errorf("%q gave %s", c[1], got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	project := testbed.Tree(f, map[string]string{"site.yml": ""})
	f.Fuzz(func(t *testing.T, text []byte) {
		if strings.Contains(string(text), "url_file") {
			return // it would read whatever that names
		}
		file, err := parse(text, "s.yml", project)
		if err != nil {
			return
		}
		for _, s := range file.Schedules {
			if s.Name == "" || s.Mode == "" || s.Request.Validate() != nil || s.times.expression == "" {
				t.Errorf("it took %+v", s)
			}
		}
	})
}
