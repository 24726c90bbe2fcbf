package mask

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/lang/value"
)

func masker(texts ...string) Masker {
	var secrets Secrets
	secrets.AddValue(value.ListOf(texts))
	return secrets.Masker(false)
}

func TestMaskerLeavesNoSecret(t *testing.T) {
	word := rapid.StringMatching(`[abc]{1,4}`)
	rapid.Check(t, func(t *rapid.T) {
		secrets, text := rapid.SliceOf(word).Draw(t, "secrets"), rapid.StringMatching(`[abc ]*`).Draw(t, "text")
		safe := masker(secrets...).Text(text)
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(safe, secret) }) {
			t.Fatalf("got %q", safe)
		}
	})
}

func TestMaskerKnowsASecretInQuotes(t *testing.T) {
	for secret, texts := range map[string][]string{
		`pa\ss`:     {`['pa\\ss']`, `{"p": "pa\\ss"}`},
		`it's`:      {`"it's"`, `'say "it\'s"'`},
		`a'b"c`:     {`'a\'b"c'`, `"a'b\"c"`},
		"key\nbödy": {`'key\nbödy'`, `"key\nb\u00f6dy"`},
	} {
		for _, text := range texts {
			if safe := masker(secret).Text(text); !strings.Contains(safe, Mark) {
				t.Errorf("%s shows %q", safe, secret)
			}
		}
	}
}

func TestValue(t *testing.T) {
	m := masker("4711", "key\nbody\n", "word")
	for given, want := range map[string]string{
		`[4711, 14711, "pin 4711", true, null]`:                         `["********", 14711, "pin ********", true, null]`,
		`{"a word": {"n": 1}}`:                                          `{"a ********": {"n": 1}}`,
		`{"out": "a\nkey\nbody", "out_lines": ["a", "key", "body"]}`:    `{"out": "a\n********", "out_lines": ["a", "********"]}`,
		`{"config": "a", "config_lines": 3, "other_lines": ["a word"]}`: `{"config": "a", "config_lines": 3, "other_lines": ["a ********"]}`,
	} {
		data, err := value.ParseJSON(given)
		if err != nil {
			t.Fatal(err)
		}
		if got := value.JSON(m.Value(data), value.JSONStyle{}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if after := value.JSON(data, value.JSONStyle{}); after != given {
			t.Errorf("%s became %s", given, after)
		}
	}
}

func TestLettersOfASecretSpoilNoWords(t *testing.T) {
	var secrets Secrets
	for letter := range strings.SplitSeq("faction.", "") {
		secrets.AddDerived(letter)
	}
	for text, want := range map[string]string{
		"Action failed: x.yml": "Action failed: x.yml",
		"['f', '.']":           "['#', '#']",
		"key f-a-c":            "key #-#-#",
		"key=tcaf":             "key=####",
		"keynoitcaff":          "key########",
	} {
		if got := strings.ReplaceAll(secrets.Masker(true).Text(text), Mark, "#"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWhatIsHiddenWhere(t *testing.T) {
	var secrets Secrets
	secrets.Add("abcdef")
	secrets.Add("defghi")
	secrets.Add("first-long-line\nsecond-long-line")
	secrets.AddDerived("cut")
	secrets.AddKey("password")
	secrets.AddKey("t0ken-as-key")
	for text, want := range map[string][2]string{
		"<abcdefghi>":                {"<********>", "<********>"},
		"> second-long-line":         {"> ********", "> ********"},
		"cut the password":           {"cut the password", "******** the ********"},
		"t0ken-as-key":               {Mark, Mark},
		"https://TOKEN@example.com/": {"https://********@example.com/", "https://********@example.com/"},
		"pg://me:p@ss@db/x":          {"pg://me:********@db/x", "pg://me:********@db/x"},
		"ftp://TOKEN@h/":             {"ftp://********@h/", "ftp://********@h/"},
		"http://me:4a/b#c@h/":        {"http://me:********@h/", "http://me:********@h/"},
		"http://h:80/@scope":         {"http://h:80/@scope", "http://h:80/@scope"},
		"http://[::1]/@scope":        {"http://[::1]/@scope", "http://[::1]/@scope"},
		"ssh://git@example.com/x":    {"ssh://git@example.com/x", "ssh://git@example.com/x"},
	} {
		if got := [2]string{secrets.Masker(false).Text(text), secrets.Masker(true).Text(text)}; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
