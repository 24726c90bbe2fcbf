//go:build privileged

package docs

import (
	"cmp"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

const pictureSite = `- hosts: web
  gather_facts: false
  tasks:
    - name: Add the account
      user: {name: app, system: true, create_home: false}
    - name: Set the workers
      lineinfile: {path: /etc/app.conf, regexp: ^workers, line: workers = 8, owner: app}
`

// TestThePictureOfPlanApplyAndUndo runs the session that the README shows, on six throwaway hosts. With -update it
// draws the picture.
func TestThePictureOfPlanApplyAndUndo(t *testing.T) {
	inventory := "[web]\n"
	for i := range 6 {
		root := testbed.NewRoot(t)
		root.Sh(t, "echo workers = "+map[bool]string{true: "2", false: "4"}[i == 5]+" >/etc/app.conf")
		inventory += fmt.Sprintf("web%d ansible_user=root %s\n", i+1, root.StartSSHD(t).Vars())
	}
	dir := testbed.Tree(t, map[string]string{"site.yml": pictureSite, "hosts": inventory, "ansible.cfg": "[defaults]\ninventory = hosts\n"})
	state, session := t.TempDir(), ""
	// Shown is a pattern for the lines to keep.
	for _, step := range []struct{ command, shown, want string }{
		{"muster plan site.yml -o site.plan", `^[^ ]|^  ~|^      ([^-+@]|[-+]\w)`, "12 certain changes"},
		{"muster apply site.plan", `^web[16] `, "changed=2"},
		{"muster undo --yes", `^web1, |^  (restore|remove)`, "restore /etc/app.conf"},
	} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", step.command)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+state, "PATH="+testbed.Programs(t)+string(filepath.ListSeparator)+os.Getenv("PATH"))
		out, _ := cmd.CombinedOutput() // a plan with changes exits with 10
		if !strings.Contains(string(out), step.want) {
			t.Fatalf("%s printed:\n%s", step.command, out)
		}
		session += "$ " + step.command + "\n"
		for line := range strings.Lines(string(out)) {
			if strings.TrimSpace(line) != "" && regexp.MustCompile(step.shown).MatchString(line) {
				session += line
			}
		}
	}
	if *update {
		if err := os.WriteFile("plan.svg", []byte(terminal(session)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// terminal draws text as a terminal would.
func terminal(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="ui-monospace,Menlo,Consolas,monospace" font-size="13">`+
		"\n"+`<rect width="100%%" height="100%%" rx="8" fill="#16181d"/>`+"\n", 18*len(lines)+24)
	for i, line := range lines {
		color := map[byte]string{'$': "#7dd3fc", '~': "#fbbf24", '+': "#86efac", '-': "#fca5a5"}[strings.TrimSpace(line)[0]]
		line, _, _ = strings.Cut(line, "    skipped=")
		svg += fmt.Sprintf(`<text x="14" y="%d" fill="%s" xml:space="preserve">%s</text>`+"\n", 18*i+25, cmp.Or(color, "#d4d4d8"), html.EscapeString(line))
	}
	return svg + "</svg>\n"
}
