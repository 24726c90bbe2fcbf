package urlcreds_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/base/urlcreds"
)

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"http://token@h/a@b":                     "http://********@h/a@b",
		"git+ssh://u:p@ss@h:22/r":                "git+ssh://********@h:22/r",
		"ftp://u:p/ss@h":                         "ftp://********@h",
		"-i http://a@h -f 'https://b:c%40@h/x'":  "-i http://********@h -f 'https://********@h/x'",
		"http://h:80/@scope http://[::1]/a@b":    "http://h:80/@scope http://[::1]/a@b",
		"http://h: ask a@b, ftp://c@h,ftp://d@h": "http://h: ask a@b, ftp://********@h,ftp://********@h",
		"git@h:r":                                "git@h:r",
	} {
		if got := urlcreds.RedactText(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestNoPasswordSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		login := rapid.StringMatching(`[a-z%@]{0,3}(:[a-z0-9%@:^ ]{0,5})?`).Draw(t, "login") + "SECRET"
		bare, got := urlcreds.Cut("https://" + login + "@host/x@y")
		if bare != "https://host/x@y" || string(got) != login || strings.Contains(urlcreds.Redact("https://"+login+"@host"), "SECRET") {
			t.Fatal(bare, got)
		}
	})
}
