package plan

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPlanIsSpentOnce(t *testing.T) {
	keys, path, key := Keys(t.TempDir()), filepath.Join(t.TempDir(), "p"), NewKey()
	if err := keys.Save(path, File{Steps: []Step{{Host: "web", Digests: []string{"a"}}}}, key); err != nil {
		t.Fatal(err)
	}
	f, got, err := keys.Load(path)
	if err != nil || !bytes.Equal(got, key) || !IsFile(path) || f.Steps[0].Host != "web" {
		t.Fatalf("got %+v, %v", f, err)
	}
	if first, second := keys.Spend(f.ID), keys.Spend(f.ID); first != nil || second == nil {
		t.Errorf("spending gave %v and then %v", first, second)
	}
}

func TestAPlanOpensAsEditorsSaveItAndNotOnceEdited(t *testing.T) {
	keys, path := Keys(t.TempDir()), filepath.Join(t.TempDir(), "p")
	if err := keys.Save(path, File{Steps: []Step{{Host: "web"}}}, NewKey()); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	saved := string(data)
	for text, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n"):            "",
		strings.Replace(saved, `"web"`, `"web","open":true`, 1):       "has been edited",
		strings.Replace(saved, "muster_plan_v1", "muster_plan_v9", 1): "in the format muster_plan_v9",
		saved[:len(saved)/2]: "damaged",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := keys.Load(path); !IsFile(path) || (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
