package planreport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestHostsWithOneChangeAreOneGroup(t *testing.T) {
	r := New(make([]string, 50))
	for i := range 50 {
		o := Outcome{Kind: Certain, Changes: []string{"mode 0644 → 0600"}}
		if i < 2 {
			o.Changes = []string{"created"}
		}
		r.Add(Task{Name: "key"}, 1, fmt.Sprint("web", i), o)
	}
	r.Finish()
	if groups := r.Tasks[0].Groups; len(groups) != 2 || groups[0].Heading() != "~ on 48 hosts" || groups[1].Heading() != "~ on web0, web1" {
		t.Errorf("got %s", r.Markdown())
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = "```\n<script>@all\x1b[2J\u009b\u202e"
	r := New([]string{"web"})
	r.Add(Task{Name: hostile}, 1, hostile, Outcome{Kind: Likely, Reason: hostile, Changes: []string{hostile}, Diff: hostile})
	r.Finish()
	for name, text := range map[string][]byte{"JSON": r.JSON(), "Markdown": r.Markdown(), "the page": r.Page()} {
		if bytes.ContainsAny(text, "\x1b\u009b\u202e") || name == "the page" && bytes.Contains(text, []byte("<script")) {
			t.Errorf("%s has %q", name, text)
		}
	}
	var back Report
	if err := json.Unmarshal(r.JSON(), &back); err != nil || back.Tasks[0].Name != hostile {
		t.Errorf("the JSON gives %+v, %v", back, err)
	}
	if md := string(r.Markdown()); strings.Count(md, "\n``````") != 2 {
		t.Errorf("the text can end its block: %s", md)
	}
}
